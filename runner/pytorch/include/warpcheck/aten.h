// Stands in for <ATen/ATen.h>.
#pragma once

#include "dispatch.h"
#include "functions.h"
