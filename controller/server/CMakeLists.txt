add_folder(SOURCES http_server.cpp probes.cpp process_metrics.cpp webhook.cpp USES kube)
target_link_libraries(controller_server PRIVATE Boost::headers)
