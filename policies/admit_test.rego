package memory_ledger.admit_test

import data.memory_ledger.admit

base := {
	"principal": {"roles": []},
	"settings": {
		"min_confidence": 0.6,
		"blocked_sources": ["tool:old", "external:ads*"],
		"require_signed": ["tool:bank*"],
	},
	"memory": {
		"kind": "fact", "source": "user", "trust": "user",
		"confidence": 1, "pinned": false, "purposes": [],
	},
}

outcome(memory) := [decision.verdict, {reason.code | some reason in decision.reasons}] if {
	request := object.union(base, {"memory": memory})
	decision := admit.decision with input as request
}

test_plain_memory_is_active if outcome({}) == ["active", set()]

test_untrusted_fact_is_active if outcome({"trust": "external"}) == ["active", set()]

test_confidence_threshold_is_inclusive if {
	outcome({"confidence": 0.6}) == ["active", set()]
	outcome({"confidence": 0.59}) == ["candidate", {"low_confidence"}]
}

test_only_untrusted_pins_and_rules_wait if {
	outcome({"pinned": true, "kind": "rule", "trust": "agent"}) == ["active", set()]
	outcome({"pinned": true, "trust": "external"}) == ["candidate", {"untrusted_pin"}]
	outcome({"kind": "rule", "trust": "external"}) == ["candidate", {"untrusted_rule"}]
}

test_blocked_source_is_refused_whatever_else_holds if {
	outcome({"source": "tool:old"}) == ["refused", {"source_blocked"}]
	outcome({"source": "external:ads.example", "confidence": 0}) == ["refused", {"source_blocked"}]
}

test_listed_source_needs_a_signature if {
	refused := ["refused", {"signature_required"}]
	outcome({"source": "tool:bank", "signed": true}) == ["active", set()]
	outcome({"source": "tool:crm", "signed": false}) == ["active", set()]
	outcome({"source": "tool:bank", "confidence": 0}) == refused
	every signed in [false, null, "true"] {
		outcome({"source": "tool:bank", "signed": signed}) == refused
	}
}

test_exact_pattern_is_no_prefix if outcome({"source": "tool:older"}) == ["active", set()]

test_missing_or_mistyped_field_is_refused if {
	every field, _ in base.memory {
		outcome({field: null}) == ["refused", {"malformed_input"}]
		request := json.remove(base, [["memory", field]])
		admit.decision.verdict == "refused" with input as request
	}
	outcome({"trust": "root"})[0] == "refused"
	admit.decision.verdict == "refused" with input as object.remove(base, ["settings"])
}

test_withdrawal_refuses_only_what_rests_on_consent if {
	use := {"purpose": "ads", "basis": "consent", "withdrawn": true}
	outcome({"purposes": [use]}) == ["refused", {"consent_withdrawn"}]
	outcome({"purposes": [object.remove(use, ["withdrawn"])]})[0] == "refused"
	outcome({"purposes": [object.union(use, {"withdrawn": false})]})[0] == "active"
	outcome({"purposes": [object.union(use, {"basis": "contract"})]})[0] == "active"
}
