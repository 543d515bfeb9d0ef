# Whether a write becomes a belief, waits for review, or is refused.
package memory_ledger.admit

import data.memory_ledger.common

default decision := {"verdict": "refused", "reasons": [{"code": "malformed_input"}]}

decision := {"verdict": "refused", "reasons": [{"code": "source_blocked"}]} if {
	blocked
} else := {"verdict": "refused", "reasons": [{"code": "signature_required"}]} if {
	needs_signature
	not signed
} else := {"verdict": "refused", "reasons": sort(withdrawals)} if {
	count(withdrawals) > 0
} else := {"verdict": "candidate", "reasons": sort(doubts)} if {
	well_formed
	count(doubts) > 0
} else := {"verdict": "active", "reasons": []} if {
	well_formed
}

well_formed if {
	is_string(input.memory.kind)
	is_string(input.memory.source)
	is_number(common.trust_rank[input.memory.trust])
	is_number(input.memory.confidence)
	is_boolean(input.memory.pinned)
	is_array(input.memory.purposes)
	is_number(input.settings.min_confidence)
	is_array(input.settings.blocked_sources)
	is_array(input.settings.require_signed)
}

blocked if {
	some pattern in input.settings.blocked_sources
	common.source_matches(pattern, input.memory.source)
}

needs_signature if {
	some pattern in input.settings.require_signed
	common.source_matches(pattern, input.memory.source)
}

signed if input.memory.signed == true

withdrawals contains {"code": "consent_withdrawn", "limit": use.purpose} if {
	some use in input.memory.purposes
	use.basis == "consent"
	not consents(use)
}

consents(use) if use.withdrawn == false

doubts contains {"code": "low_confidence", "limit": input.settings.min_confidence} if {
	input.memory.confidence < input.settings.min_confidence
}

doubts contains {"code": "untrusted_pin"} if {
	input.memory.trust == "external"
	input.memory.pinned
}

doubts contains {"code": "untrusted_rule"} if {
	input.memory.trust == "external"
	input.memory.kind == "rule"
}
