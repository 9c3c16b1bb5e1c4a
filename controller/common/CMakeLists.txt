add_folder(SOURCES cluster.cpp controller.cpp events.cpp policy.cpp USES informers)
