"""What kernels take from the host's standard headers, which NVRTC lacks."""

from __future__ import annotations

import re

PRELUDE_NAME = "frx_prelude.h"
_IN_STD = (
    "sqrt exp exp2 expm1 log log2 log10 log1p pow sin cos tan asin acos atan atan2 sinh cosh tanh erf "
    "fabs abs floor ceil round trunc fmod fmin fmax fma min max isnan isinf isfinite copysign hypot "
    "size_t ptrdiff_t uintptr_t int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t"
)
_PRELUDE = f"""
typedef signed char int8_t; typedef short int16_t; typedef int int32_t; typedef long long int64_t;
typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef unsigned uint32_t;
typedef unsigned long long uint64_t; typedef unsigned long long uintptr_t;
typedef unsigned uint; typedef unsigned short ushort; typedef unsigned long ulong;
#define INFINITY ((float)(1e300 * 1e300))
#define NAN (INFINITY * 0.0f)
#define HUGE_VALF INFINITY
#define FLT_MAX 3.40282347e+38f
#define FLT_MIN 1.17549435e-38f
#define FLT_EPSILON 1.19209290e-7f
#define DBL_MAX 1.7976931348623157e+308
#define DBL_MIN 2.2250738585072014e-308
#define DBL_EPSILON 2.2204460492503131e-16
#define INT_MAX 0x7fffffff
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 0xffffffffU
#define INT32_MAX 0x7fffffff
#define UINT32_MAX 0xffffffffU
#define M_PI 3.14159265358979323846
#define M_E 2.7182818284590452354
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#define M_2_SQRTPI 1.12837916709551257390
namespace std {{ {" ".join(f"using ::{name};" for name in _IN_STD.split())} }}
"""


def prelude_for(code: str) -> str:
    """Return the prelude without what the user's own code declares, which may be declared otherwise."""
    own_types = set(re.findall(r"\busing\s++(\w++)\s*+=", code))
    for declaration in re.findall(r"\btypedef\b[^;{]*+;?", code):
        if declaration.endswith(";"):
            own_types.update(re.findall(r"\b(\w++)\s*+;", declaration))
    own_constants = set(re.findall(r"\b(?:float|double|int)\s++(?=(\w++))", code))
    prelude = _PRELUDE
    for name in own_types.intersection(re.findall(r"typedef [\w ]+ (\w+);", _PRELUDE)):
        prelude = re.sub(rf"typedef [\w ]+ {name};|using ::{name};", "", prelude)
    for name in own_constants.intersection(re.findall(r"#define (\w+)", _PRELUDE)):
        prelude = re.sub(rf"#define {name} .*", "", prelude)
    return prelude
