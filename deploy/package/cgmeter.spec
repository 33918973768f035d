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
%pre -p <lua>
-- A version whose unit doesn't name this variable listened on every address by default, and its
-- config file may be about to be replaced. A drop-in keeps the address that the host has.
local function text_of(path)
  local file = io.open(path)
  if not file then return nil end
  local text = file:read("*a")
  file:close()
  return text
end
local unit = text_of("/usr/lib/systemd/system/cgmeter.service")
if unit and not unit:find("CGMETER_LISTEN_ADDRESS") then
  local config = (text_of("/etc/cgmeter/config.json") or ""):gsub("//[^\n]*", "")
  local address = config:match('listen[-]address" *: *"([^"]*)"') or ":8080"
  for _, directory in ipairs({"", "/system", "/system/cgmeter.service.d"}) do
    posix.mkdir("/etc/systemd" .. directory)
  end
  local file = assert(io.open("/etc/systemd/system/cgmeter.service.d/listen-address.conf", "w"))
  file:write("[Service]\nEnvironment=CGMETER_LISTEN_ADDRESS=" .. address .. "\n")
  file:close()
end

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
if tonumber(arg[2]) == 0 then
  os.remove("/etc/systemd/system/cgmeter.service.d/listen-address.conf")
  posix.rmdir("/etc/systemd/system/cgmeter.service.d")
end
if posix.access("/run/systemd/system") then
  os.execute("systemctl daemon-reload")
  if tonumber(arg[2]) > 0 then
    os.execute("systemctl try-restart cgmeter.service")
  end
end
