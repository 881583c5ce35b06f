include("${CURRENT_PORT_DIR}/../port.cmake")
