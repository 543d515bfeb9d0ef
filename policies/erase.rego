# Who may erase, and what must be kept.
#
# `input.groups` describes the records, alike ones together. When the verdict is allow, a reason
# that names a group by its place keeps that group: out of use, until the reason ends.
package memory_ledger.erase

default decision := {"verdict": "deny", "reasons": [{"code": "malformed_input"}]}

decision := {"verdict": "allow", "reasons": sort(kept)} if {
	well_formed
	eraser
} else := {"verdict": "deny", "reasons": [{"code": "not_an_eraser"}]} if {
	well_formed
}

well_formed if {
	input.selector in {"subject", "memory", "expiry", "forget"}
	is_array(input.principal.roles)
	is_object(input.settings.retention)
	is_array(input.groups)
	every group in input.groups {
		is_string(group.kind)
		is_boolean(group.held)
		is_boolean(group.restricted)
		is_number(group.age_days)
	}
}

eraser if "owner" in input.principal.roles

eraser if {
	is_array(input.settings.erasers)
	some role in input.principal.roles
	role in input.settings.erasers
}

# A session's own `forget`, which the ledger confines to that user's memories.
eraser if {
	input.selector == "forget"
	is_array(input.settings.forgetters)
	some role in input.principal.roles
	role in input.settings.forgetters
}

kept contains {"code": "legal_hold", "group": place} if {
	some place, group in input.groups
	group.held
}

kept contains {"code": "minimum_retention", "group": place, "limit": days} if {
	some place, group in input.groups
	days := input.settings.retention[group.kind].min_days
	is_number(days)
	group.age_days < days
}

# The person asked that it be kept. Only their own request for erasure overrides that.
kept contains {"code": "restricted", "group": place} if {
	input.selector == "expiry"
	some place, group in input.groups
	group.restricted
}
