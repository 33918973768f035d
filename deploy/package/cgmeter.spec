# scripts/pack-rpm gives this the finished files, which rpmbuild must not strip or link to.
%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none
# Every rpm can read gzip.
%global _binary_payload w6.gzdio
%global _buildhost cgmeter
%global use_source_date_epoch_as_buildtime 1
%global clamp_mtime_to_source_date_epoch 1

Name: cgmeter
Version: %{cgmeter_version}
Release: 1
Summary: Container metrics and perf counters for Prometheus
License: Apache-2.0 and others, in third-party-licenses.txt
# Its libraries are its own: it needs none of the host's, and offers none to other packages.
AutoReqProv: no

%description
cgmeter counts perf events for every cgroup, reads the cgroups' resource
statistics and serves both to Prometheus, under cAdvisor's metric names.

%install
cp -r "%{cgmeter_root}/." "%{buildroot}"
cd "%{buildroot}/usr/share"
mv zsh/vendor-completions zsh/site-functions
mkdir -p licenses/cgmeter
mv doc/cgmeter/copyright doc/cgmeter/libraries.txt doc/cgmeter/third-party-licenses.txt licenses/cgmeter

%files
%defattr(-,root,root,755)
%dir /etc/cgmeter
%config(noreplace) /etc/cgmeter/config.json
/usr/bin/cgmeter
/usr/lib/cgmeter
/usr/lib/systemd/system/cgmeter.service
/usr/share/bash-completion/completions/cgmeter
/usr/share/cgmeter
/usr/share/zsh/site-functions/_cgmeter
%license /usr/share/licenses/cgmeter
%doc /usr/share/doc/cgmeter
%doc /usr/share/man/man1/cgmeter.1.gz

# The scripts are in rpm's own Lua, so that they need no shell where there is no systemd. arg[2] is
# the number of versions that will be installed afterwards.
%post -p <lua>
if posix.access("/run/systemd/system") then
  os.execute("systemctl daemon-reload")
end

%preun -p <lua>
if tonumber(arg[2]) == 0 and posix.access("/usr/bin/systemctl") then
  os.execute("systemctl --no-reload --quiet disable cgmeter.service")
  if posix.access("/run/systemd/system") then
    os.execute("systemctl stop cgmeter.service")
  end
end

%postun -p <lua>
if posix.access("/run/systemd/system") then
  os.execute("systemctl daemon-reload")
  if tonumber(arg[2]) > 0 then
    os.execute("systemctl try-restart cgmeter.service")
  end
end
