add_folder(SOURCES election.cpp elector.cpp USES kube)
