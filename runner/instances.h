// Tells when two findings are one cause in two instances of a kernel template.
#pragma once

#include <string_view>

#include "executor/finding.h"

namespace warpcheck::runner {

// The site's kernel without its template arguments.
inline std::string_view kernel_template(const executor::Site& site) {
  return std::string_view(site.kernel).substr(0, site.kernel.find('<'));
}

// Instances mostly work on buffers of their own, so the variants do not count.
inline bool in_another_instance(const executor::Finding& a, const executor::Finding& b) {
  return a.kind == b.kind && a.severity == b.severity && a.site.kernel != b.site.kernel &&
         kernel_template(a.site) == kernel_template(b.site) && a.site.lines.empty() == b.site.lines.empty() &&
         (a.site.lines.empty() || a.site.lines.front() == b.site.lines.front());
}

}  // namespace warpcheck::runner
