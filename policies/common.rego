# Shared by the three decisions.
#
# A comparison with a missing field is undefined, and a rule that objects on it stays silent.
# So every check in these files states what must hold, and objects with `not`.
package memory_ledger.common

trust_rank := {"external": 0, "agent": 1, "tool": 2, "user": 3, "system": 4}

source_matches(pattern, source) if pattern == source

source_matches(pattern, source) if {
	endswith(pattern, "*")
	startswith(source, trim_suffix(pattern, "*"))
}
