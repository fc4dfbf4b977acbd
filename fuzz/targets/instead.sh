#!/bin/sh
# instead.sh WANTED USUAL ARGUMENTS...: a launcher for CMake, which knows one C++ compiler for a whole build.
wanted=$1
shift 2
exec "$wanted" "$@"
