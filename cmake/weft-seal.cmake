# Makes one object file, OUTPUT, of the OBJECTS that were compiled for one LEVEL of processor.
#
# A linker keeps a single copy of each inline function, such as std::vector's, whatever instructions
# it holds. So this makes all functions and constants private, virtual tables included. Variables stay
# visible, and so remain one for the whole program. So do the descriptions of types, for `catch`.
# The constructors of global objects are left for weft/dispatch/initializers.hpp to call.
cmake_minimum_required(VERSION 3.25)

# Runs a tool, and sets `lines` to what it has printed.
function(run)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE printed COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "[^\r\n]+" lines "${printed}")
  set(lines "${lines}" PARENT_SCOPE)
endfunction()

# Sets `result` to the `lines` that match `pattern`, each rewritten as `replacement`.
function(pick result pattern replacement)
  list(FILTER lines INCLUDE REGEX "${pattern}")
  list(TRANSFORM lines REPLACE "${pattern}" "${replacement}")
  set(${result} "${lines}" PARENT_SCOPE)
endfunction()

# Each level would define an ordinary variable again. Those of WEFT_DISPATCH have a name for each.
function(refuse_variables names)
  list(FILTER names EXCLUDE REGEX "_weft_version_")
  if(names AND NOT LEVEL STREQUAL "baseline")
    list(JOIN names ", " names)
    message(FATAL_ERROR "weft_dispatch_sources: these files define global variables: ${names}. "
                        "Make them inline or static, or define them in a file that is not dispatched.")
  endif()
endfunction()

# Symbols become local. Without the COMDAT groups, no section can be dropped for another's sake.
function(seal_elf)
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
  run("${LINKER}" -r -T "${work}/script" "${work}/joined.o" -o "${work}/sealed.o")

  # A line is: name | value | class | type | size | line | section.
  run("${NM}" --format=sysv --defined-only --extern-only "${work}/sealed.o")
  pick(types "^(_ZT[IS][^ |]+).*" "\\1\n")
  list(FILTER lines EXCLUDE REGEX "\\| +[TRi] +\\||FUNC\\||\\|\\.(l?rodata|data\\.rel\\.ro)[^|]*$|^__odr_asan")
  pick(variables "^([^ |]+) *\\|[0-9a-f]+\\|.*" "\\1\n")
  pick(ordinary "^([^ |]+) *\\|[0-9a-f]+\\| +[BD] .*" "\\1")
  refuse_variables("${ordinary}")

  # GNU objcopy takes no empty list.
  file(WRITE "${work}/types" ${types} "weft_none\n")
  file(WRITE "${work}/visible" ${types} ${variables} "weft_none\n")
  run("${OBJCOPY}" "--keep-global-symbols=${work}/visible" "--weaken-symbols=${work}/types" "${work}/sealed.o")
endfunction()

# Symbols get a suffix, and so do the sections that are named after them.
function(seal_coff)
  run("${LINKER}" -r --oformat=pe-bigobj-x86-64 ${OBJECTS} -o "${work}/sealed.o")
  run("${NM}" --defined-only "${work}/sealed.o")
  list(FILTER lines EXCLUDE REGEX "[ $]_ZT[IS]")
  pick(names "^[0-9a-f]+ [TR] (.+)" "--redefine-sym \\1=\\1.${COPY}\n")
  pick(sections "^[0-9a-f]+ [a-z] (\\.(text|[prx]data)[^$]*\\$.+)"
       "--rename-section \\1=\\1.${COPY} --redefine-sym \\1=\\1.${COPY}\n")
  list(REMOVE_DUPLICATES sections)
  pick(ordinary "^[0-9a-f]+ [BCD] (.+)" "\\1")
  pick(inline "^[0-9a-f]+ [bd] \\.(data|bss)\\$(.+)" "\\2")
  list(REMOVE_ITEM ordinary ${inline})
  refuse_variables("${ordinary}")

  run("${OBJDUMP}" --section-headers "${work}/sealed.o")
  set(lists ctors dtors)
  set(kinds initializer finalizer)
  foreach(list kind IN ZIP_LISTS lists kinds)
    pick(ranked "^ *[0-9]+ (\\.${list}\\.[0-9]+) .*" "\\1")
    if(ranked)
      message(FATAL_ERROR "weft_dispatch_sources: on Windows, these files cannot give a constructor a priority")
    endif()
    pick(bytes "^ *[0-9]+ \\.${list} +([0-9a-f]+) .*" "0x\\1")
    set(first .text:0)
    set(last .text:0)
    if(bytes)
      list(APPEND sections "--rename-section .${list}=.data$weft_${list}\n")
      set(first ".data$weft_${list}:0")
      set(last ".data$weft_${list}:${bytes}")
    endif()
    foreach(end IN ITEMS first last)
      set(marker weft_${end}_${kind})
      list(APPEND names "--redefine-sym ${marker}=${marker}.${COPY} --add-symbol ${marker}.${COPY}=${${end}},global\n")
    endforeach()
  endforeach()
  file(WRITE "${work}/options" ${names} ${sections})
  run("${OBJCOPY}" "@${work}/options" "${work}/sealed.o")
endfunction()

list(FILTER OBJECTS EXCLUDE REGEX "\\.[gp]ch$")
set(work "${OUTPUT}.work")
file(MAKE_DIRECTORY "${work}")
if(WINDOWS)
  seal_coff()
else()
  seal_elf()
endif()
file(RENAME "${work}/sealed.o" "${OUTPUT}")
file(REMOVE_RECURSE "${work}")
