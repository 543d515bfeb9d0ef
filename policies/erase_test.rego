package memory_ledger.erase_test

import data.memory_ledger.erase

decide(roles, selector) := decision if {
	decision := erase.decision with input as {
		"principal": {"roles": roles},
		"selector": selector,
		"groups": [],
		"settings": {"erasers": ["privacy_officer"], "forgetters": ["agent"], "retention": {}},
	}
}

plain := {"kind": "event", "age_days": 30, "held": false, "restricted": false}

about(selector, group) := decision if {
	decision := erase.decision with input as {
		"principal": {"roles": ["owner"]},
		"selector": selector,
		"groups": [plain, object.union(plain, group)],
		"settings": {"retention": {"event": {"min_days": 30}, "fact": {"min_days": null}}},
	}
}

test_held_group_is_kept if {
	about("subject", {"held": true}).reasons == [{"code": "legal_hold", "group": 1}]
	about("expiry", {"held": true}).reasons == [{"code": "legal_hold", "group": 1}]
}

test_young_group_is_kept_only_under_a_minimum if {
	about("memory", {"age_days": 29}).reasons == [{"code": "minimum_retention", "group": 1, "limit": 30}]
	about("memory", {"age_days": 0, "kind": "fact"}).reasons == []
	about("memory", {"age_days": 0, "kind": "rule"}).reasons == []
}

test_restriction_stops_a_sweep_but_not_a_request if {
	about("expiry", {"restricted": true}).reasons == [{"code": "restricted", "group": 1}]
	about("subject", {"restricted": true}).reasons == []
}

test_malformed_group_is_denied if about("subject", {"held": null}).verdict == "deny"

test_owner_may_erase if decide(["owner"], "subject").verdict == "allow"

test_listed_role_may_erase if decide(["reader", "privacy_officer"], "memory").verdict == "allow"

test_forgetter_may_only_forget if {
	decide(["agent"], "forget").verdict == "allow"
	decide(["agent"], "memory").verdict == "deny"
	decide(["reviewer"], "forget").verdict == "deny"
}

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
