add_folder(SOURCES controller.cpp note.cpp restore.cpp rules.cpp steward.cpp USES controller_common)
