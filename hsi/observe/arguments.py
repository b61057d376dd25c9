"""Secrets known by their place in a command or a call. Case matters here: -P is mysql's port and sqlcmd's password."""

import re
from collections.abc import Iterator

from hsi.observe.shapes import Span
from hsi.observe.values import could_be_password, look_of, value_at

_ARG = r"""(?:"[^"\n]{0,100}"|'[^'\n]{0,100}'|[^\s|;"'`-][^\s|;`]{0,99})"""
_FLAGS = r"(?:-[\w-]{1,20} ){0,4}+"
_ANY = r"(?:(?:[^\n|;`]|(?<=\\)\n){0,300}? )??"
_USER = r"[\"']?[\w.@\\/-]{0,100}"

# What stands between a program's name and a place where nothing but a password goes, so that a plain word is one.
_PLACES = {
    "mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlsh mariadb mariadb-dump 7z 7za 7zz": _ANY + "-p",
    "rar unrar": _ANY + "-h?p",
    "sshpass": "-p ?",
    "docker podman buildah helm az oc cf": f"(?:registry )?login {_ANY}-p ",
    "mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh cypher-shell beeline": _ANY + "-p ",
    "sqlcmd osql isql bcp ipmitool mosquitto_pub mosquitto_sub zip unzip": _ANY + "-P ?",
    "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd": _ANY + "-w ",
    "redis-cli valkey-cli": _ANY + "(?:-a|AUTH|auth) ",
    "snmpwalk snmpget snmpset snmpbulkwalk": _ANY + "-[AXc] ",
    "curl": f"{_ANY}(?:-[a-z]{{0,4}}u ?|--(?:proxy-)?user[ =]){_USER}:",
    "http https xh": f"{_ANY}(?:-a |--auth[ =]){_USER}:",
    "smbclient rpcclient": f"{_ANY}(?:-U ?|--user[ =]){_USER}%",
    "lftp": f"{_ANY}-u {_USER},",
    "sqlplus expdp impdp rman sqlldr": f"{_FLAGS}(?:target )?\\w{{1,40}}/",
    "openssl": _ANY + r"(?:-k |-pass(?:in|out|word)? pass:)",
    "keytool jarsigner": _ANY + "-[a-z]{0,9}pass ",
    "security": f"[a-z-]{{1,20}}-(?:keychain {_ANY}-p|password {_ANY}-w) ",
    "htpasswd": f"-[a-zA-Z]{{0,4}}b[a-zA-Z]{{0,4}} {_FLAGS}{_ARG} {_ARG} ",
    "mosquitto_passwd": f"{_FLAGS}(?<=b ){_ARG} {_ARG} ",
    "rabbitmqctl": f"(?:add_user|change_password) {_ARG} ",
    "wpa_passphrase": f"{_ARG} ",
    "nmcli": _ANY + r"(?:password|wifi-sec\.psk) ",
    "xfreerdp wfreerdp": _ANY + "/p:",
    "cmdkey": _ANY + "/pass:",
    "plink pscp psftp putty": _ANY + "-pw ",
    "mc": f"alias set {_ARG} {_ARG} {_ARG} ",
    "ConvertTo-SecureString": "(?:-String )?(?=[\"'])",
    "requirepass masterauth bindpw rootpw": r"(?=\S{1,200}(?:$|[\n`]))",
}
_PROGRAMS = {name: place for names, place in _PLACES.items() for name in names.split()}
_NAME = re.compile(r"[\w-](?<![\w-]{2})[\w-]*+(?= )", re.ASCII)
_ONLY_NAMES = bytes(byte if _NAME.match(f"{byte:c} ") else ord(" ") for byte in range(256))  # faster than a pattern

_SQL = re.compile(r"(?:identified (?:with \w{1,40} )?by|password) (?=')")
_PIPED = re.compile(r"(?:echo|printf) (?:-[ne] )?(?:[\"']%s(?:\\n)?[\"'] )?(?:[\"']?[\w-]{1,32}:)?")
_READS_PASSWORD = re.compile(r"[\"']? ?\|[^\n|;]{0,100}?(?:su[d]o (?:-\w )?-k?S|passwd|-stdin|passphrase-fd|kinit)")

# For any other program or format: places that hold other things too, so the value must look the part.
_AFTER_USER = re.compile(
    r" (?:-[uUlD] ?|--?(?:user(?:name)?|login)[ =]|/u(?:ser)?:)[^\s]{1,80} "
    r"(?:[^\s|;]{1,80} ){0,4}?(?:--?(?:[pPwW]|pwd?)[ =]|/p:)"
)
_PAIR = re.compile(r"(?:auth|login|credentials?)\w{0,12} ?[=:]? ?[(\[] ?[\"'][^\"'\n]{1,80}[\"'], ?(?=[\"'])")
_BEFORE_HOST = re.compile(r"(?<![\w/:.@-])(?:[\w.-]{1,40}:|(?:jdbc:oracle:thin:)?\w{1,40}/)([^\s/:\"'`]{4,100})@[a-z(]")
_DATABASE_PORT = re.compile(r":(?:\d{4,5}|\*):")
_DATABASE_LINE = re.compile(r"^[\w.*-]{1,80}:(?:\d{4,5}|\*):[a-z_*][\w-]{0,60}:[\w.*-]{1,60}:(\S{4,100})$", re.M)


def argument_secrets(text: str, lower: str) -> Iterator[Span]:
    for start, end in _password_places(text, lower):
        if could_be_password(text[start:end]):
            yield start, end
    yield from ((start, end) for start, end in _likely_places(text, lower) if look_of(text[start:end]))


def _password_places(text: str, lower: str) -> Iterator[Span]:
    at, words = 0, text.encode("ascii", "replace").translate(_ONLY_NAMES).decode().split()
    has_program = any(f"{name} " in text for name in _PROGRAMS.keys() & words)  # the https of a URL is none
    for name in _NAME.finditer(text) if has_program else ():
        # `re` compiles a place when its program is first seen, and keeps it.
        pattern = _PROGRAMS.get(name[0])
        if pattern and name.start() >= at and (place := re.compile(pattern).match(text, name.end() + 1)):
            start, at = value_at(text, place.end())
            yield start, at
    if " '" in text:
        yield from (value_at(text, match.end()) for match in _SQL.finditer(lower))
    if "|" in text and ("echo" in text or "printf" in text):
        for match in _PIPED.finditer(text):
            start, end = value_at(text, match.end())
            if _READS_PASSWORD.match(text, end):
                yield start, end
    if _DATABASE_PORT.search(text):
        yield from (match.span(1) for match in _DATABASE_LINE.finditer(text))


def _likely_places(text: str, lower: str) -> Iterator[Span]:
    yield from (value_at(text, match.end()) for match in _AFTER_USER.finditer(text))
    if '",' in text or "'," in text:
        yield from (value_at(text, match.end()) for match in _PAIR.finditer(lower))
    if "@" in text:
        yield from (match.span(1) for match in _BEFORE_HOST.finditer(text))
