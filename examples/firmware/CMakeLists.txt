# docs/firmware.md has the commands. npuc package writes build/models.
cmake_minimum_required(VERSION 3.13)
project(firmware LANGUAGES C)

set(FASHION_PROFILE ON)
add_subdirectory(build/models models-build)

add_executable(firmware main.c)
target_link_libraries(firmware PRIVATE npu::models)

add_custom_target(run COMMAND firmware)
add_dependencies(run firmware)
