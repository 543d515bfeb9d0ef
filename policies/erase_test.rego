package memory_ledger.erase_test

import data.memory_ledger.erase

decide(roles, selector) := decision if {
	decision := erase.decision with input as {
		"principal": {"roles": roles},
		"selector": selector,
		"settings": {"erasers": ["privacy_officer"]},
	}
}

test_owner_may_erase if decide(["owner"], "subject").verdict == "allow"

test_listed_role_may_erase if decide(["reader", "privacy_officer"], "memory").verdict == "allow"

test_others_may_not if {
	every roles in [[], ["reader"], ["Owner"]] {
		decide(roles, "subject") == {"verdict": "deny", "reasons": [{"code": "not_an_eraser"}]}
	}
}

test_malformed_input_is_denied if {
	decide("owner", "subject").verdict == "deny"
	decide({"role": "owner"}, "subject").verdict == "deny"
	decide(["owner"], "everything").verdict == "deny"
	erase.decision.verdict == "deny" with input as {}
}
