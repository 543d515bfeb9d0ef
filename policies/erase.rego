# Who may erase.
package memory_ledger.erase

default decision := {"verdict": "deny", "reasons": [{"code": "malformed_input"}]}

decision := {"verdict": "allow", "reasons": []} if {
	well_formed
	eraser
} else := {"verdict": "deny", "reasons": [{"code": "not_an_eraser"}]} if {
	well_formed
}

well_formed if {
	input.selector in {"subject", "memory"}
	is_array(input.principal.roles)
}

eraser if "owner" in input.principal.roles

eraser if {
	is_array(input.settings.erasers)
	some role in input.principal.roles
	role in input.settings.erasers
}
