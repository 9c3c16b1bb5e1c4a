add_folder(SOURCES informers.cpp reflector.cpp work_queue.cpp worker.cpp USES kube Boost::headers)
