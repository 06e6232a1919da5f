#!/usr/bin/env python3
"""Write out the files in a scrollback remote, using git, age and zstd. See remote.md."""
import functools, json, os, re, subprocess, sys, tempfile

if len(sys.argv) != 4:
    sys.exit("usage: recover.py MIRROR KEY_FILE|none OUT_DIR")
mirror, key, out = sys.argv[1:]
os.umask(0o077)
scratch = tempfile.TemporaryFile()
forms, commits, failures = {}, {}, []  # forms: id -> [(offset in scratch, size)]


def run(*command, data=b""):
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout


def read_bundle(commit):
    blobs = [line.split()[2] for line in run("git", "-C", mirror, "ls-tree", commit).splitlines()]
    data = run("git", "-C", mirror, "show", *blobs) if blobs else b""
    if data and key != "none":
        data = run("age", "--decrypt", "--identity", key, data=data)
    start, at = scratch.seek(0, os.SEEK_END), 0
    scratch.write(data)
    while at < len(data):
        end = data.index(b"\n", at) + 1
        kind, name, size = data[at:end].decode().split()
        forms.setdefault(name, []).append((start + end, int(size)))
        if kind == "commit":
            commits[name] = json.loads(content(name))
        at = end + int(size)


decoding = set()


@functools.lru_cache(maxsize=64)
def content(name):
    for offset, size in [] if name in decoding else forms.get(name, []):
        scratch.seek(offset)
        stored = scratch.read(size)
        frame = 10 + 32 * stored[9]
        decoding.add(name)
        try:
            bases = b"".join(content(stored[at : at + 32].hex()) for at in range(10, frame, 32))
            with tempfile.NamedTemporaryFile(buffering=0) as file:
                file.write(bases)
                data = run("zstd", "-dcq", *(["--patch-from", file.name] if bases else []), data=stored[frame:])
            return bases + data if stored[0] == 1 else data
        except (LookupError, subprocess.CalledProcessError):
            pass  # there may be another copy
        finally:
            decoding.remove(name)
    raise LookupError(f"object {name} is not there")


sys.setrecursionlimit(10000)
for commit in run("git", "-C", mirror, "rev-list", "--branches=machine/*").split():
    try:
        read_bundle(commit)
    except subprocess.CalledProcessError:
        failures.append(f"cannot read the bundle in {commit.decode()}")

# A redaction gives new content to changes of earlier commits. The highest rank holds.
successors = {}
for _, name in sorted((c["redaction"].get("rank", 0), name) for name, c in commits.items() if "redaction" in c):
    for new in commits[name]["redaction"].get("replacements", []):
        if new["commit"] in commits:
            change = commits[new["commit"]]["changes"][new["change"]]
            successors[change["content"]] = change
            change["content"] = new["content"]

versions = {}  # path -> those of its versions that no later one extends
for commit in sorted(commits.values(), key=lambda c: c["seq"]):
    for change in commit.get("changes", []):
        if not change.get("gone") and change["content"] in forms:  # else it was forgotten
            path = f"{commit['host']}-{commit['machine']}/{change['client']}/{change['path']}".encode()
            path = re.sub(b"\0(..)", lambda escape: bytes.fromhex(escape[1].decode()), path)
            extends = successors.get(change.get("extends"), {}).get("content", change.get("extends"))
            earlier = [v for v in versions.get(path, []) if v not in (change["content"], extends)]
            versions[path] = earlier + [change["content"]]

for path, lists in versions.items():
    target = os.path.join(os.fsencode(out), *(part for part in path.split(b"/") if part != b".."))
    os.makedirs(os.path.dirname(target), exist_ok=True)
    for age, name in enumerate(reversed(lists)):
        try:
            with open(target + (b".~%d~" % age if age else b""), "xb") as file:
                file.writelines(content(line.split()[0].decode()) for line in content(name).splitlines())
        except (LookupError, OSError) as error:
            failures.append(f"{target!r}: {error}")
print(f"wrote {len(versions)} files under {out}")
sys.exit("\n".join(failures) or None)
