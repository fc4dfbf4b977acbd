// Runs the statements that only a skeleton has.
#pragma once

namespace warpcheck::executor {
class Form;
}  // namespace warpcheck::executor

namespace warpcheck::executor::dry_run {

// Decodes any statement of a skeleton. Its machine must have a Trace for a listener.
void decode_with_probes(Form& form);

}  // namespace warpcheck::executor::dry_run
