// Checks files on a Ray cluster, through a Python child that is its driver: python/warpcheck/_ray.
#pragma once

#include <functional>
#include <map>

#include "engine/request.h"
#include "engine/result.h"

namespace warpcheck::engine {

// Each request's task is a Check with a seed. `finished` is called once for each, with its key, as results
// come. Throws UsageError if the cluster cannot be used, and runner::Interrupted.
void check_on_cluster(const std::string& address, const std::map<std::size_t, Request>& requests,
                      const std::function<void(std::size_t, std::vector<Result>)>& finished);

}  // namespace warpcheck::engine
