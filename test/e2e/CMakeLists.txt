file(GLOB sources CONFIGURE_DEPENDS *_test.cpp harness/*.cpp)
add_executable(e2e_tests ${sources})
target_link_libraries(e2e_tests PRIVATE test_support kube)
add_dependencies(e2e_tests claimkeeper)

set(cluster ${CMAKE_CURRENT_BINARY_DIR}/cluster)
set_source_files_properties(harness/cluster.cpp PROPERTIES COMPILE_DEFINITIONS
  "SOURCE_FOLDER=\"${PROJECT_SOURCE_DIR}\";BUILD_FOLDER=\"${PROJECT_BINARY_DIR}\";CLUSTER_FOLDER=\"${cluster}\"")

# An interrupted run leaves its cluster behind.
add_test(NAME e2e/cluster-up COMMAND sh -c "\"$0\" down \"$1\" && \"$0\" up \"$1\""
                                     ${PROJECT_SOURCE_DIR}/hack/cluster ${cluster})
add_test(NAME e2e/cluster-down COMMAND ${PROJECT_SOURCE_DIR}/hack/cluster down ${cluster})
set_tests_properties(e2e/cluster-up PROPERTIES FIXTURES_SETUP e2e_cluster LABELS e2e)
set_tests_properties(e2e/cluster-down PROPERTIES FIXTURES_CLEANUP e2e_cluster LABELS e2e)

catch_discover_tests(e2e_tests TEST_PREFIX "e2e/" PROPERTIES LABELS e2e FIXTURES_REQUIRED e2e_cluster TIMEOUT 400)
