"""A throw-away authority, and certificates for loopback that it has signed."""

from tests.support.tools import run, tool


def make_certificates(folder):
    """Gives each one's settings: `ours` and `theirs` by `authority`, and `stranger` by itself."""
    folder.mkdir(parents=True, exist_ok=True)

    def make(name, *options, days=90):
        files = {"certificate": folder / f"{name}.pem", "key": folder / f"{name}.key"}
        done = run(
            *(tool("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", days),
            *(
                "-subj",
                f"/CN={name}",
                "-out",
                files["certificate"],
                "-keyout",
                files["key"],
                *options,
            ),
        )
        assert done.returncode == 0, done.stderr
        return files

    root = make("authority", "-addext", "keyUsage=keyCertSign")
    leaf = ("-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE")
    signed = (*leaf, "-CA", root["certificate"], "-CAkey", root["key"])
    return {
        "authority": root["certificate"],
        "ours": make("ours", *signed),
        "theirs": make("theirs", *signed),
        "stranger": make("stranger", *leaf, days=5),
    }
