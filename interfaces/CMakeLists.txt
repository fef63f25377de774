cmake_minimum_required(VERSION 3.16)
project(vln_copilot_interfaces)

find_package(ament_cmake REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

option(PYTHON_ONLY "Leave out the C++ messages, which take half of the build's time" OFF)
if(PYTHON_ONLY)
  list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE REGEX "^rosidl_[a-z_]+_cpp:")
endif()

file(GLOB definitions CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  msg/*.msg srv/*.srv action/*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${definitions} DEPENDENCIES geometry_msgs std_msgs)

# CMAKE_UNITY_BUILD saves minutes on the other targets. These ones' files clash when joined.
foreach(target generator_c typesupport_introspection_cpp)
  if(TARGET ${PROJECT_NAME}__rosidl_${target})
    set_target_properties(${PROJECT_NAME}__rosidl_${target} PROPERTIES UNITY_BUILD OFF)
  endif()
endforeach()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
