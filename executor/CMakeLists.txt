# The vocabulary of findings, which the harness shares without linking the executor.
add_library(warpcheck_findings STATIC finding.cpp)
warpcheck_expose_headers(warpcheck_findings executor)
