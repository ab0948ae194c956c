# The target programs call the functions that a test looks for step_SOMETHING.
def steps: [.calls[].name | select(startswith("step_")) | ltrimstr("step_")] | join(" ");

def program: .exe // "?" | sub(".*/"; "");

# One line for an image, such as "exec family exit 0: parent after".
def outline:
  "\(.start) \(program) \(.end)"
  + (.exit_code // .signal | if . then " \(.)" else "" end)
  + (steps | if . == "" then "" else ": \(.)" end);

def outlines: [.processes[] | outline] | join("\n");

def images(name): .processes[] | select(program == name and .start == "exec");

def library(name): .modules[] | select(.path | endswith("/" + name));
