foreach(folder common volumes claims podgc manager server cli)
  add_subdirectory(${folder})
endforeach()
