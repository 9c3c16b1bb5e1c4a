add_folder(
  SOURCES attribution.cpp controller.cpp decision.cpp judge.cpp naming.cpp reaper.cpp reason.cpp record.cpp
          recorder.cpp references.cpp snapshot.cpp tally.cpp terms.cpp triggers.cpp witness.cpp
  USES controller_common controller_volumes)
