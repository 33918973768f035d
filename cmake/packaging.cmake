# What `cmake --install` puts beside the program, and the .deb that `cpack` makes of the same files.

install(FILES deploy/package/cgmeter.bash
  DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions" RENAME cgmeter)
install(FILES deploy/package/cgmeter.zsh
  DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions" RENAME _cgmeter)
install(FILES deploy/grafana/containers.json deploy/grafana/counters.json
  deploy/grafana/slowness.json
  DESTINATION "${CMAKE_INSTALL_DATADIR}/cgmeter/grafana")
install(FILES deploy/prometheus/rules.yml deploy/prometheus/alerts.yml
  DESTINATION "${CMAKE_INSTALL_DATADIR}/cgmeter/prometheus")
# In the repository's layout, so that the links between the pages work.
install(FILES README.md CHANGELOG.md CONTRIBUTING.md SECURITY.md
  DESTINATION "${CMAKE_INSTALL_DOCDIR}")
install(DIRECTORY docs DESTINATION "${CMAKE_INSTALL_DOCDIR}")
install(FILES config/cgmeter.example.json DESTINATION "${CMAKE_INSTALL_DOCDIR}/examples")
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DOCDIR}" RENAME copyright)

# The files that name paths are written at installation, as `--prefix` can still change them.
configure_file(cmake/install_located.cmake.in install_located.cmake @ONLY)
install(CODE "set(cgmeter_program \"$<TARGET_FILE:cgmeter>\")")
install(SCRIPT "${PROJECT_BINARY_DIR}/install_located.cmake")

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "cgmeter" CACHE STRING "The package's Maintainer field")
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "cgmeter counts perf events for every cgroup, reads the cgroups' resource
statistics and serves both to Prometheus, under cAdvisor's metric names.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "init-system-helpers (>= 1.52)")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS prometheus)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles preinst postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
  PREPEND "${PROJECT_SOURCE_DIR}/deploy/package/debian/")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
