"""No altered evidence verifies; meaning.py says what "altered" is. What the holder of the key signs
may verify, however odd, but must not crash an auditor's check either."""

import base64
import json
from dataclasses import asdict, fields, replace
from functools import reduce

from memory_ledger import Witness, Witnesses, verify_bundle, verify_disclosure, verify_receipt
from memory_ledger.log import canonical
from memory_ledger.log.checkpoint import Checkpoint, open_checkpoint, sign_checkpoint
from memory_ledger.log.cosignature import CosignatureVerifier
from memory_ledger.log.merkle import Frontier, leaf_hash
from memory_ledger.log.note import Signer, Verifier, open_note, sign_note
from tests.evidence.witness import LocalWitness
from tests.sizes import sized

from . import meaning
from .fuzzing import MARK, fuzz
from .genuine import make_genuine
from .mutations import mutate_bytes, mutate_json, mutate_text, mutate_value

CHEAP, COSTLY = sized(small=200, full=5_000), sized(small=60, full=1_000)
SIGNER = Signer("example.org/log", bytes(32))


def b64(data):
    return base64.b64encode(data).decode()


def test_the_genuine_documents_are_the_same_on_every_run(genuine, tmp_path):
    assert replace(make_genuine(tmp_path), folder=genuine.folder) == genuine


def test_no_altered_note_opens():
    keys = [SIGNER.verifier.key]
    note = sign_note(f"One {MARK}\n\n— two\n", SIGNER) + "— stranger AAAAAAAA\n"

    def is_sound(given, text):
        said = meaning.of_note(given, keys)
        return said == meaning.of_note(note, keys) and text == said[0] + "\n"

    def parse(given):
        return open_note(given, [SIGNER.verifier])

    fuzz("signed note", CHEAP, lambda random: mutate_text(random, note), parse, is_sound)


def test_no_altered_checkpoint_opens(genuine):
    note, verifier, keys = genuine.checkpoints[-1], Verifier.parse(genuine.key), [genuine.key]
    original = meaning.of_note(note, keys), open_checkpoint(note, verifier)
    fuzz(
        "checkpoint",
        CHEAP,
        lambda random: mutate_text(random, note),
        lambda given: open_checkpoint(given, verifier),
        lambda given, result: (meaning.of_note(given, keys), result) == original,
    )


def test_a_signed_checkpoint_has_one_spelling(genuine):
    text = genuine.checkpoints[-1].rpartition("\n\n")[0] + "\n"
    fuzz(
        "checkpoint, signed again",
        CHEAP,
        lambda random: mutate_text(random, text),
        lambda given: open_checkpoint(sign_note(given, SIGNER), SIGNER.verifier),
        lambda given, tree: given.startswith(f"{tree.origin}\n{tree.size}\n{b64(tree.root)}\n"),
    )


def test_no_altered_cosignature_counts(genuine):
    note, all_three = genuine.checkpoints[-1], [*map(LocalWitness, ("one", "two", "three"))]
    keys = [each.key for each in all_three]
    cosigned = note + "".join(each.cosign(note) for each in all_three[:2])
    quorum = Witnesses(map(Witness, keys), quorum=2)
    original = meaning.of_note(cosigned, keys), ("one", "two")
    fuzz(
        "cosignature",
        CHEAP,
        lambda random: mutate_text(random, cosigned),
        quorum.check,
        lambda given, names: (meaning.of_note(given, keys), names) == original,
    )


def test_no_altered_key_parses(genuine):
    for name, kind, key in (
        ("verifier key", Verifier, genuine.key),
        ("witness key", CosignatureVerifier, LocalWitness("one").key),
    ):
        fuzz(
            name,
            CHEAP,
            lambda random, key=key: mutate_text(random, key),
            kind.parse,
            lambda given, _, key=key: given == key,
        )


def test_json_that_is_accepted_reads_as_elsewhere_and_can_be_written():
    text = json.dumps({"a": [1, -2.5e-7, 1e21, None, True], MARK: {"é\0😀": MARK, "": []}})

    def is_sound(given, value):
        written = canonical.encode(value)
        same = json.loads(given, parse_int=float) == json.loads(written, parse_int=float)
        return same and canonical.encode(canonical.decode(written)) == written

    fuzz("canonical JSON", CHEAP, lambda r: mutate_json(r, text), canonical.decode, is_sound)


def _mutate_proof(random, proof):
    name = random.choice(fields(proof)).name
    old = getattr(proof, name)
    if random.random() < 0.2 or isinstance(old, int):
        new = mutate_value(random, old if isinstance(old, int) else "")
    elif name == "path":
        new = list(old)
        at = random.randrange(len(new))
        changed = mutate_bytes(random, new[at])
        new[at : at + 1] = random.choice(([], [changed], [new[at]] * 2, [new[0]], [new[at].hex()]))
    else:
        new = (mutate_bytes if isinstance(old, bytes) else mutate_text)(random, old)
    return replace(proof, **{name: new})


def test_no_altered_proof_verifies(genuine):
    def said(proof):
        return [
            meaning.of_note(value, [genuine.key])
            if "checkpoint" in name
            else (list(value) if name == "path" else (type(value), value))
            for name, value in asdict(proof).items()
        ]

    with genuine.open() as ledger:
        inclusions = [ledger.prove_inclusion(index) for index in range(ledger.size)]
        consistencies = [ledger.prove_consistency(note) for note in genuine.checkpoints[:2]]
    for name, proofs in (("inclusion proof", inclusions), ("consistency proof", consistencies)):
        fuzz(
            name,
            CHEAP,
            lambda random, proofs=proofs: _mutate_proof(random, random.choice(proofs)),
            lambda proof: proof.verify(genuine.key),
            lambda proof, _, proofs=proofs: said(proof) in map(said, proofs),
        )


def _fuzz_documents(name, documents, verify, key):
    originals = [(meaning.of_json(each, [key]), verify(each, key)) for each in documents]

    def is_sound(given, result):
        # A disclosure repeats its checkpoint, with any line that was skipped.
        return any(
            meaning.of_json(given, [key]) == meaning.of_json(result.to_json(), [key]) == said
            and asdict(result) | {"checkpoint": "", "_document": ""}
            == asdict(original) | {"checkpoint": "", "_document": ""}
            for said, original in originals
        )

    def mutate(random):
        return mutate_json(random, random.choice(documents))

    fuzz(name, CHEAP, mutate, lambda given: verify(given, key), is_sound)


def test_no_altered_receipt_verifies(genuine):
    _fuzz_documents("receipt", genuine.receipts, verify_receipt, genuine.key)


def test_no_altered_disclosure_verifies(genuine):
    _fuzz_documents("disclosure", genuine.disclosures, verify_disclosure, genuine.key)


def test_no_altered_bundle_verifies(genuine):
    log, disclosed = meaning.of_bundle(genuine.bundle.encode(), [genuine.key])
    original = verify_bundle(genuine.bundle.encode(), genuine.key)

    def is_sound(given, report):
        said = meaning.of_bundle(given, [genuine.key])
        return (
            (said[0], len(said[1])) == (log, len(report.disclosed))
            and said[1] <= disclosed
            and all(each in original.disclosed for each in report.disclosed)
            and replace(report, checkpoint=original.checkpoint, disclosed=original.disclosed)
            == original
        )

    def parse(given):
        return verify_bundle((given[n : n + 999] for n in range(0, len(given), 999)), genuine.key)

    fuzz("bundle", COSTLY, lambda r: mutate_json(r, genuine.bundle, lines=True), parse, is_sound)


def checkpoint_of(bodies, signer=SIGNER):
    tree = reduce(lambda tree, body: tree.append(leaf_hash(body))[0], bodies, Frontier())
    return sign_checkpoint(Checkpoint(signer.name, tree.size, tree.root()), signer)


def _signed_again(random, document):
    """The document over a log of one entry, which is its own entry, mutated."""
    members = json.loads(document)
    entry = json.loads(base64.b64decode(members["proof"]["entry"])) | {"index": 0}
    body = mutate_json(random, json.dumps(entry, separators=(",", ":")))
    if "reason" in members:
        try:
            members = {"format": members["format"], **json.loads(body)["detail"]}
        except (ValueError, LookupError, TypeError, RecursionError):
            members = {"format": members["format"]}
    proof = {"entry": b64(body), "index": 0, "path": [], "checkpoint": checkpoint_of([body])}
    return json.dumps(members | {"proof": proof})


def test_a_dishonest_log_cannot_crash_the_check_of_a_document(genuine):
    for name, document, verify in (
        ("receipt, signed again", genuine.receipts[0], verify_receipt),
        ("disclosure, signed again", genuine.disclosures[0], verify_disclosure),
    ):
        fuzz(
            name,
            CHEAP // 2,
            lambda random, document=document: _signed_again(random, document),
            lambda given, verify=verify: verify(given, SIGNER.verifier.key).to_json(),
        )


def test_a_dishonest_log_cannot_crash_the_check_of_a_bundle(genuine):
    signer = Signer(Verifier.parse(genuine.key).name, bytes(32))
    header, *lines = map(json.loads, genuine.bundle.splitlines())
    bodies = [base64.b64decode(line["entry"]) for line in lines if "entry" in line]

    def line(body):
        signature = signer.sign(b"\0memory-ledger/entry/v1\n" + body)
        return json.dumps({"entry": b64(body), "signature": b64(signature)})

    signed = [*map(line, bodies)]

    def bundle(size, last):
        note = checkpoint_of([*bodies[:size], last], signer)
        first = json.dumps(header | {"checkpoint": note, "disclosed": 0})
        return "\n".join([first, *signed[:size], line(last)]).encode()

    def mutate(random):
        size = random.randrange(len(bodies))
        return bundle(size, mutate_json(random, bodies[size].decode()))

    assert verify_bundle(bundle(3, bodies[3]), signer.verifier.key).entries == 4
    fuzz("bundle, signed again", COSTLY, mutate, lambda b: verify_bundle(b, signer.verifier.key))
