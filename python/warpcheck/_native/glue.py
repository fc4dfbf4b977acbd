"""The C++ that is compiled beside the user's sources."""

from __future__ import annotations

from collections.abc import Sequence

from .signatures import Function, Type

# The linker sends nvcc's registrations through SUPPORT, which thereby learns what is a kernel; and
# likewise each request for more shared memory.
LINKER_FLAGS = [f"--wrap=__cudaRegister{it}" for it in ("Function", "Var", "ManagedVar")]
LINKER_FLAGS += ["--wrap=cudaFuncSetAttribute"]
KERNEL, DEVICE_VARIABLE, MANAGED_VARIABLE = 1, 2, 3

SUPPORT = r"""#include <stdlib.h>
#define WARPCHECK_EXPORT extern "C" __attribute__((visibility("default")))

struct warpcheck_entity { const void* address; int kind; int shared; warpcheck_entity* next; };
static warpcheck_entity* warpcheck_entities;

static void warpcheck_note(const void* address, int kind) {
  auto* entity = static_cast<warpcheck_entity*>(malloc(sizeof(warpcheck_entity)));
  *entity = {address, kind, 0, warpcheck_entities};
  warpcheck_entities = entity;
}

#define WARPCHECK_WRAP(name, kind, parameters, arguments) \
  extern "C" void __real_##name parameters; \
  extern "C" void __wrap_##name parameters { warpcheck_note(host, kind); __real_##name arguments; }
WARPCHECK_WRAP(__cudaRegisterFunction, 1,
  (void* a, void* host, void* c, void* d, int e, void* f, void* g, void* h, void* i, void* j),
  (a, host, c, d, e, f, g, h, i, j))
WARPCHECK_WRAP(__cudaRegisterVar, 2,
  (void* a, void* host, void* c, void* d, int e, size_t f, int g, int h), (a, host, c, d, e, f, g, h))
WARPCHECK_WRAP(__cudaRegisterManagedVar, 3,
  (void* a, void* host, void* c, void* d, int e, size_t f, int g, int h), (a, host, c, d, e, f, g, h))

static warpcheck_entity& warpcheck_find(const void* address) {
  static warpcheck_entity none;
  for (auto* entity = warpcheck_entities; entity; entity = entity->next)
    if (entity->address == address) return *entity;
  return none;
}

WARPCHECK_EXPORT int warpcheck_kind(const void* address) { return warpcheck_find(address).kind; }
WARPCHECK_EXPORT int warpcheck_allowed_shared(const void* kernel) { return warpcheck_find(kernel).shared; }

extern "C" cudaError_t __real_cudaFuncSetAttribute(const void*, cudaFuncAttribute, int);
extern "C" cudaError_t __wrap_cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute which, int value) {
  if (which == cudaFuncAttributeMaxDynamicSharedMemorySize) warpcheck_find(kernel).shared = value;
  return __real_cudaFuncSetAttribute(kernel, which, value);
}

extern "C" __attribute__((visibility("hidden"))) char __ehdr_start[];
WARPCHECK_EXPORT void* warpcheck_base() { return __ehdr_start; }

WARPCHECK_EXPORT const char* warpcheck_error_name(cudaError_t error) { return cudaGetErrorName(error); }
WARPCHECK_EXPORT int warpcheck_last_error() { return cudaGetLastError(); }

// If the card has too little, the launch says so.
WARPCHECK_EXPORT void warpcheck_allow_shared(const void* kernel, int bytes) {
  cudaFuncAttributes attributes;
  if (cudaFuncGetAttributes(&attributes, kernel) != cudaSuccess) return;
  if (bytes > attributes.maxDynamicSharedSizeBytes)
    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
  cudaGetLastError();
}

WARPCHECK_EXPORT void warpcheck_launch(const void* kernel, void** values) {
  cudaLaunchKernel(kernel, *static_cast<dim3*>(values[0]), *static_cast<dim3*>(values[1]), values + 4,
                   *static_cast<size_t*>(values[2]), *static_cast<cudaStream_t*>(values[3]));
}

WARPCHECK_EXPORT void* warpcheck_device_address(const void* variable) {
  void* address = nullptr;
  cudaGetSymbolAddress(&address, variable);
  return address;
}

WARPCHECK_EXPORT void warpcheck_copy(void* to, const void* from, size_t size, cudaStream_t stream) {
  cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, stream);
}
"""

# What an addition to a source defines.
WANTED = "warpcheck_wanted"
# The parameters that come before a kernel's own, in SUPPORT and in the result of `forwarder`.
_CONFIGURATION = ("dim3", "dim3", "size_t", "cudaStream_t")

_ELEMENTS = {
    **{"float32": "float", "float64": "double", "bool": "bool"},
    **{"float16": "struct __half", "bfloat16": "struct __nv_bfloat16"},
    **{"float8_e4m3fn": "struct __nv_fp8_e4m3", "float8_e5m2": "struct __nv_fp8_e5m2"},
    **{"int8": "signed char", "int16": "short", "int32": "int", "int64": "long"},
    **{
        f"uint{bits}": f"unsigned {it}"
        for bits, it in ((8, "char"), (16, "short"), (32, "int"), (64, "long"))
    },
}


def pointer_to(dtype: str) -> str:
    return f"({_ELEMENTS.get(dtype, 'void')}*)0"


def address_of(name: str) -> str:
    """An addition that gives the function's address, and so makes the compiler emit it."""
    head = f'extern "C" __attribute__((visibility("default"))) const void* {WANTED}()'
    return f"{head} {{ auto warpcheck_f = &{name}; return (const void*)warpcheck_f; }}"


def use_of(name: str, arguments: Sequence[str], *, is_kernel: bool) -> str:
    """An addition that is never run. It makes the compiler choose an overload, and deduce its instance."""
    return f"void {WANTED}() {{ {name}{'<<<1, 1>>>' * is_kernel}({', '.join(arguments)}); }}"


def forwarder(function: Function, count: int, *, is_kernel: bool) -> str:
    """An addition that passes on the first `count` arguments, so that the compiler adds the defaults."""
    types = [*_CONFIGURATION * is_kernel, *(it.type.name for it in function.parameters[:count])]
    names = [f"warpcheck_{k}" for k in range(len(types))]
    own = names[len(names) - count :]
    callee = function.name + f"<<<{', '.join(names[:4])}>>>" * is_kernel
    parameters = ", ".join(f"{of} {name}" for of, name in zip(types, names, strict=True))
    return f"{function.result.name} {WANTED}({parameters}) {{ return {callee}({', '.join(own)}); }}"


def invokers(functions: Sequence[Function]) -> str:
    """For each function a caller, named by its place in the list, that gives the text of what it throws.

    Each type is replaced by one that is passed in the same way, so no header of the user's is needed.
    """
    lines = [
        "#include <exception>",
        'extern "C" char* strdup(const char*);',
        "template <class T> T& at(void* place) { return *static_cast<T*>(place); }",
    ]
    for number, function in enumerate(functions):
        types = [f"T{number}_{k}" for k in range(len(function.parameters))]
        result, values = f"R{number}", []
        lines.append(_stand_in(function.result, result))
        for k, (name, parameter) in enumerate(zip(types, function.parameters, strict=True)):
            lines.append(_stand_in(parameter.type, name))
            values.append(f"at<{name}>(values[{k}])" if parameter.type.trivial else f"values[{k}]")
        call = f"(({result} (*)({', '.join(types)}))function)({', '.join(values)})"
        lines += [
            f'extern "C" const char* invoke_{number}(void* function, void** values, void* result) try {{',
            f"  {f'at<{result}>(result) = ' * (function.result.kind != 'void')}{call};",
            "  return nullptr;",
            "} catch (const std::exception& error) { return strdup(error.what());",
            '} catch (...) { return "an exception of an unknown type"; }',
        ]
    return "\n".join(lines) + "\n"


def _stand_in(of: Type, name: str) -> str:
    if of.kind not in ("struct", "array") or not of.trivial:
        return f"using {name} = {_scalar(of)};"
    # Only a small struct travels in registers, which its members choose.
    leaves = of.leaves() if of.size <= 32 else []
    members = [
        f"alignas({min(offset & -offset or of.alignment, of.alignment)}) {_scalar(it)} m{offset};"
        for offset, it in leaves
    ]
    body = " ".join(members) if of.size <= 32 else f"char bytes[{of.size}];"
    return f"struct alignas({of.alignment}) {name} {{ {body} }};"


def _scalar(of: Type) -> str:
    if of.kind == "void":
        return "void"
    is_class = of.kind == "number" and of.dtype not in ("float32", "float64") and "float" in of.dtype
    return _ELEMENTS.get(f"uint{8 * of.size}" if is_class else of.dtype, "void*")
