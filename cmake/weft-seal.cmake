# Makes one object file, OUTPUT, of the OBJECTS that were compiled for one level of processor.
#
# A linker keeps a single copy of each inline function, such as std::vector's, whatever instructions
# it holds. So this makes all functions and constants private, virtual tables included. Variables stay
# visible, and so remain one for the whole program. So do the descriptions of types, for `catch`.
# The constructors of global objects are left for weft/dispatch/initializers.hpp to call.
cmake_minimum_required(VERSION 3.25)

function(run)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE printed COMMAND_ERROR_IS_FATAL ANY)
  set(printed "${printed}" PARENT_SCOPE)
endfunction()

list(FILTER OBJECTS EXCLUDE REGEX "\\.[gp]ch$")
set(work "${OUTPUT}.work")
file(MAKE_DIRECTORY "${work}")
set(ENV{LC_ALL} C)

# The first pass drops the repeats among these files. Without its groups, nothing else can be dropped.
run("${LINKER}" -r ${OBJECTS} -o "${work}/joined.o")
run("${OBJCOPY}" --remove-section=.group "${work}/joined.o")
file(WRITE "${work}/script" "SECTIONS {
  .data.rel.ro.weft_initializers : ALIGN(8) {
    weft_first_initializer = .;
    *(SORT_BY_INIT_PRIORITY(.init_array.*)) *(.init_array)
    weft_last_initializer = .;
    weft_first_finalizer = .;
    *(SORT_BY_INIT_PRIORITY(.fini_array.*)) *(.fini_array)
    weft_last_finalizer = .;
  }
}")
run("${LINKER}" -r -T "${work}/script" "${work}/joined.o" -o "${work}/deferred.o")

# A line is: name | value | class | type | size | line | section.
run("${NM}" --format=sysv --defined-only --extern-only "${work}/deferred.o")
string(REPLACE " " "" printed "${printed}")
string(REGEX MATCHALL "[^\n]+\\|[^\n]+" symbols "${printed}")
set(types ${symbols})
list(FILTER types INCLUDE REGEX "^_ZT[IS]")
set(variables ${symbols})
list(FILTER variables EXCLUDE REGEX "\\|[TRi]\\||\\|FUNC\\||\\|\\.(l?rodata|data\\.rel\\.ro)[^|]*$|^__odr_asan")

# Each level would define such a variable again.
set(repeated ${variables})
list(FILTER repeated EXCLUDE REGEX "\\|[VWu]\\||_weft_version_")
if(repeated AND NOT OUTPUT MATCHES "baseline\\.o$")
  list(TRANSFORM repeated REPLACE "\\|.*" "")
  list(JOIN repeated ", " names)
  message(FATAL_ERROR "weft_dispatch_sources: these files define global variables: ${names}. "
                      "Make them inline or static, or define them in a file that is not dispatched.")
endif()

foreach(kind IN ITEMS types variables)
  list(TRANSFORM ${kind} REPLACE "\\|.*" "\n")
endforeach()
# GNU objcopy takes no empty list.
file(WRITE "${work}/types" ${types} "weft_none\n")
file(WRITE "${work}/visible" ${types} ${variables} "weft_none\n")
run("${OBJCOPY}" "--keep-global-symbols=${work}/visible" "--weaken-symbols=${work}/types" "${work}/deferred.o" "${work}/sealed.o")
file(RENAME "${work}/sealed.o" "${OUTPUT}")
file(REMOVE_RECURSE "${work}")
