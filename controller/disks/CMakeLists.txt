add_folder(
  SOURCES admission.cpp controller.cpp disk.cpp disposal.cpp history.cpp pool.cpp rules.cpp snapshot.cpp writer.cpp
  USES controller_common controller_claims)
