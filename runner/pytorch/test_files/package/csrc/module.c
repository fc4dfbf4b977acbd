// Importing this empty module registers the operators. It is C, which C++ would refuse.
#include <Python.h>

static PyModuleDef new = {.m_name = "_C", .m_base = PyModuleDef_HEAD_INIT, .m_size = -1};

PyMODINIT_FUNC PyInit__C(void) { return PyModule_Create(&new); }
