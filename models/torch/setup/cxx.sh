#!/bin/sh
# Runs the C++ compiler with our flags last. Go puts gotch's own
# "-std=c++17 -g -O3" after CGO_CXXFLAGS, where they would win: libtorch needs
# C++20, and optimising thin wrappers that hard takes minutes more.
exec ${REASK_CXX:-c++} "$@" -std=c++20 -O1 -g0 -w
