incompat_need(CLI11 cli11 libcli11-dev CONFIG)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(incompat_tool STATIC ${sources})
set_target_properties(incompat_tool PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
add_library(incompat::tool ALIAS incompat_tool)
set_target_properties(incompat_tool PROPERTIES EXPORT_NAME tool)
incompat_defaults(incompat_tool)
target_link_libraries(incompat_tool PUBLIC incompat::core PRIVATE $<BUILD_INTERFACE:CLI11::CLI11>
                                    $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
incompat_embed(incompat_tool demo_digits ../../tools/demo/digits.npz)
incompat_embed(incompat_tool demo_weights ../../tools/demo/weights.npz)
