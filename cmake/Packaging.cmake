include(GNUInstallDirs)

install(TARGETS claimkeeper)
# kubectl takes any program called kubectl-NAME on PATH for a plugin.
file(CREATE_LINK claimkeeper ${PROJECT_BINARY_DIR}/kubectl-claimkeeper SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/kubectl-claimkeeper TYPE BIN)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs/ TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "claimkeeper maintainers" CACHE STRING "The Debian package's Maintainer")
set(CPACK_PACKAGE_DESCRIPTION "A Kubernetes controller and command-line tool, also installed as a kubectl plugin.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
include(CPack)
