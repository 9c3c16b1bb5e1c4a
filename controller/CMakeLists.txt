foreach(folder common volumes claims podgc disks manager server cli)
  add_subdirectory(${folder})
endforeach()
