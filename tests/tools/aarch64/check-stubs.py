#!/usr/bin/env python3
"""check-stubs.py [--system-calls] [--damage] MODULE WRITE_COPY...

Checks every site and stub of an AArch64 module's armed copy against GNU objdump, which shares no
decoding with the preparer. WRITE_COPY is the command that runs write-copy. Each way through a stub is
interpreted, and must end as the displaced instruction does in its own place. It exits with 1 if it
finds anything, as it must with --damage, which changes one bit in each stub.
"""
import collections
import itertools
import re
import subprocess
import sys
import tempfile

OBJDUMP = ["aarch64-linux-gnu-objdump", "-z", "--no-show-raw-insn", "-Mno-aliases"]
WORD = (1 << 64) - 1
# The probe moves the stubs when their place is taken.
SOME_DISTANCE = -0x10000
CONDITIONAL = re.compile(r"bc?\..*|[ct]bn?z")
BRANCH = re.compile(r"bl?|bc?\..*|[ct]bn?z|(br|blr|ret)(a[ab]z?)?")
IMMOVABLE = re.compile(r"bti|paci[ab]sp|lda?x[rp].*|stl?x[rp].*|movprfx|svc|brk|blr.*")

Site = collections.namedtuple("Site", "address stub stub_size function function_size")


class Finding(Exception):
    pass


def expect(condition, words):
    if not condition:
        raise Finding(words)


def disassemble(*options):
    """Gives each address its mnemonic and operands."""
    code = {}
    for line in subprocess.check_output(OBJDUMP + list(options), text=True).splitlines():
        place, _, text = line.partition(":\t")
        if text:
            mnemonic, _, operands = re.sub(r"\s*(//|<).*", "", text).partition("\t")
            code[int(place, 16)] = (mnemonic, re.findall(r"[^][, !]+|!", operands))
    return code


def number(operand):
    return int(operand.lstrip("#"), 0)


class Machine:
    """Knows the instructions that stubs are made of. Any other only goes into `effects`."""

    def __init__(self, is_taken):
        self.is_taken = is_taken
        self.registers = {}  # those that differ from the program's
        self.effects = []

    def run_program_s(self, pc, mnemonic, operands):
        """Returns the next address, or None if a register has it."""
        if mnemonic in ("adr", "adrp"):
            self.registers[operands[0]] = int(operands[1], 16)
        elif mnemonic == "add" and operands[0] == operands[1] in self.registers:
            self.registers[operands[0]] += number(operands[2])
        elif mnemonic in ("b", "bl"):
            self.registers.update({"x30": pc + 4} if mnemonic == "bl" else {})
            return int(operands[0], 16)
        elif CONDITIONAL.fullmatch(mnemonic):
            self.effects.append((mnemonic, operands[:-1]))
            return int(operands[-1], 16) if self.is_taken else pc + 4
        else:
            expect(not re.fullmatch(r"(ldr|ldrsw|prfm) \S+ (0x)?[0-9a-f]{3,}",
                                    " ".join([mnemonic] + operands)), "a literal load has moved")
            self.effects.append((mnemonic, operands))
            return None if BRANCH.fullmatch(mnemonic) else pc + 4
        return pc + 4

    def run_frame(self, code, pc, memory, handler_result):
        """From the stp to the ldp. Returns the next address, and the calls of a handler."""
        size, x16, x30, calls = -number(code[pc][1][3]), None, None, []
        expect(size % 16 == 0 and size >= 32, "its frame is misplaced")
        while True:
            pc += 4
            mnemonic, operands = code.get(pc, ("nothing", []))
            shape = " ".join([mnemonic] + operands[:2])
            offset = number(operands[2]) if operands[2:3] and operands[2][0] == "#" else 0
            if (mnemonic, operands) == ("ldp", ["x16", "x30", "sp", f"#{size}"]):
                return pc + 4, calls
            if shape.startswith("adrp x30"):
                x30 = int(operands[1], 16)
            elif shape == "ldrb w16 x30" and (x30 or 0) + offset in memory:
                x16 = memory[x30 + offset]
            elif shape == "strb w16 x30" and (x30 or 0) + offset == max(memory):
                memory[x30 + offset] = x16 & 255
            elif [mnemonic] + operands == ["sub", "w16", "w16", "#0x1"] and x16 is not None:
                x16 -= 1
            elif re.match("cbn?z w16", shape) and int(operands[1], 16) > pc:
                pc = int(operands[1], 16) - 4 if (x16 == 0) == (mnemonic == "cbz") else pc
            elif shape.startswith("movz w16") and len(operands) == 2:
                x16 = number(operands[1])
            elif shape.startswith("movk w16") and operands[2:] == ["lsl", "#16"] and x16 is not None:
                x16 |= number(operands[1]) << 16
            elif shape == "ldr x30 x30" and x30 is not None:
                x30 = ("slot", x30, offset)
            elif shape == "blr x30" and isinstance(x30, tuple):
                calls.append((x30[1], x30[2], x16))
                x16, x30 = handler_result, None
            else:
                raise Finding(f"its stub has {mnemonic} {operands}")


class Copy:
    def __init__(self, module, command, kind, distance, is_damaged):
        with tempfile.NamedTemporaryFile() as file:
            head, *lines = subprocess.check_output(
                command + [module, file.name, kind, str(distance)], text=True).splitlines()
            planned, offset, link_size, self.tallies = map(int, head.split())
            self.sites = [Site(*map(int, line.split())) for line in lines]
            self.planned, self.start = planned & WORD, (planned + distance) & WORD
            self.link = (self.start - link_size) & WORD
            self.bytes = bytearray(file.read())
            for index, site in enumerate(self.sites if is_damaged else []):
                self.bytes[offset + site.stub + index % site.stub_size] ^= 1 << index % 7
            file.seek(0)
            file.write(self.bytes)
            file.flush()
            self.code = disassemble("-d", file.name)
            file.seek(0)
            file.write(self.bytes[offset:offset + max(s.stub + s.stub_size for s in self.sites)])
            file.truncate()
            file.flush()
            self.stubs = disassemble("-D", "-bbinary", "-maarch64", f"--adjust-vma={self.start}",
                                     file.name)

    def run(self, site, machine, memory, handler_result):
        """Returns where the program goes on, and the calls of handlers."""
        pc, calls = self.start + site.stub, []
        for _ in range(32):
            if pc not in self.stubs:
                return pc, calls
            mnemonic, operands = self.stubs[pc]
            if (mnemonic, operands[:3], operands[4:]) == ("stp", ["x16", "x30", "sp"], ["!"]):
                pc, more = machine.run_frame(self.stubs, pc, memory, handler_result)
                calls += more
            else:
                pc = machine.run_program_s(pc, mnemonic, operands)
        raise Finding("its stub does not end")


def check_stub(copy, original, index, site):
    state = copy.link + copy.tallies + 2 * index
    tallies = [(0, 0), (1, 1), (3, 1), (3, 2)] if site.function else [(0, 0)]
    for (phase, left), is_taken, result in itertools.product(tallies, (False, True), (1, 0)):
        machine, plain = Machine(is_taken), Machine(is_taken)
        memory = {state: phase, state + 1: left} if site.function else {0: 0}
        end, calls = copy.run(site, machine, memory, result)
        expect(all(link == copy.link and slot in (0, 8, 16, 24) for link, slot, _ in calls),
               "it calls no handler")
        if site.function:
            own = [slot for _, slot, ticket in calls if ticket & ~(1 << 31) == index]
            expect(own in ([0], [16]) if phase == 0 or (phase, left) == (3, 1) else not own,
                   "it calls the handler at the wrong times")
            expect(memory[state + 1] == left - (phase == 3), "it counts wrongly")
        else:
            expect(calls or is_taken, "it shows nothing")
        if result or end != site.address:
            expect(end == plain.run_program_s(site.address, *original[site.address]),
                   "it goes on at the wrong place")
        expect((machine.effects, machine.registers) == (plain.effects, plain.registers),
               "it does something else than the displaced instruction")


def check_site(copy, original, sources, site):
    expect(not IMMOVABLE.fullmatch(original[site.address][0]), "its instruction must stay")
    for address in range(site.function or site.address, site.address, 4):
        expect(not BRANCH.fullmatch(original[address][0]), "a branch comes before it")
        expect(not re.match("lda?x[rp]", original[address][0]), "it follows an exclusive load")
        expect(all(0 <= source - site.function < site.function_size
                   for source in sources[address + 4]), "another function branches to it")
    mnemonic, operands = copy.code[site.address]
    expect(mnemonic == "b" and int(operands[0], 16) == copy.planned + site.stub,
           "it has no jump to its stub")


def check_copy(copy, module, original, sources):
    findings, seen = [], set()
    for index, site in enumerate(copy.sites):
        try:
            # A function's jump takes the place of a guard's at the same site.
            if site.address not in seen:
                check_site(copy, original, sources, site)
            check_stub(copy, original, index, site)
        except Finding as finding:
            findings.append(f"{module}+{site.address:#x} {original[site.address]}: {finding}")
        seen.add(site.address)
    with open(module, "rb") as file:
        words = memoryview(file.read()[:len(copy.bytes)])
    changed = sum(words[at:at + 4] != copy.bytes[at:min(at + 4, len(words))]
                  for at in range(0, len(words), 4))
    if changed != len(seen):
        findings.append(f"{module}: the copy differs in {changed} words, for {len(seen)} sites")
    return findings


def main():
    flags = list(itertools.takewhile(lambda word: word.startswith("--"), sys.argv[1:]))
    module, *command = sys.argv[1 + len(flags):]
    kind = "system-calls" if "--system-calls" in flags else "first-calls"
    original, sources, findings = disassemble("-d", module), collections.defaultdict(list), []
    for address, (mnemonic, operands) in original.items():
        if mnemonic in ("b", "bl") or CONDITIONAL.fullmatch(mnemonic):
            sources[int(operands[-1], 16)].append(address)
    for distance in (0, SOME_DISTANCE):
        copy = Copy(module, command, kind, distance, "--damage" in flags)
        findings = findings or check_copy(copy, module, original, sources)
    functions = sum(site.function != 0 for site in copy.sites)
    print(*findings, f"{functions} functions, {len(copy.sites) - functions} guards, "
          f"{len(original)} instructions, {len(findings)} findings", sep="\n")
    return bool(findings)


sys.exit(main())
