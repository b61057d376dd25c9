"""The words that announce a secret, as patterns for lower-cased text."""

import re

PASSWORD = (
    r"pass(?:wor[dt]|wd|phrase|code)|kennwort|mot de passe|contrase[ñn]a|senha(?<![a-z]senha)|пароль"
    r"|パスワード|パスフレーズ|暗証番号|密码|密碼|口令|비밀 ?번호|패스워드|암호|비번"
)
TOKEN = (
    r"token|secret|credential|(?:api|access|secret|private|license|master|account|signing|encryption)[ _.-]?key"
    r"|トークン|シークレット|(?:api|アクセス) ?キー|秘密鍵|令牌|密钥|秘钥|密鑰|金鑰"
    r"|토큰|시크릿|(?:api|액세스|비밀|인증) ?키"
)

# These only have to stand near a value, so stems serve and no grammar is needed.
NEAR_PASSWORD = re.compile(
    rf"{PASSWORD}|(?:pass|pw)(?![a-z])|wachtwoord|l[öo]senord|passord|adgangskode|kodeord|salasan|jelsz[aoó]|şifre"
    r"|\b(?:psk|pwd|mdp|creds|credentials|has[łl][oae]|hesl[oae]|parol|sifre|lozink|geslo|clave|contrasenya|sandi\b)"
    r"|парол|лозинк|κωδικ|mật khẩu|mat khau|kata laluan|รหัส|पासवर्ड|পাসওয়ার্ড|கடவுச்சொல்|كلمة (?:ال)?(?:مرور|سر)|رمز|סיסמ"
)
NEAR_LOGIN = re.compile(
    r"\b(?:log(?:ged)?[ -]?[io]n|sign[ -]?in|user(?:name)?|admin|root|auth(?:enticate)?|unlock|secret|community"
    r"|wi-?fi|wlan|ssid)\b|anmeld|zugang|benutzer|identifiant|usu[aá]rio|логин|ログイン|[账帐帳][号號]|登[录錄]|로그인|계정"
)
NEAR_KEY = re.compile(
    rf"{TOKEN}|key(?![a-z])|(?<![a-z])(?:api|auth|app_?id|bearer|hmac|pat|cl[ée]f?|clave|chave|chiave)(?![a-z])"
    r"|schl[üu]ssel|sleutel|nyckel|klucz|klíč|anahtar|kunci|ключ|токен|مفتاح|מפתח|キー|鍵|키"
)
NEAR_KEY_FOR_IDS = re.compile(TOKEN)  # a UUID after a bare "key" is a row's
# What follows these names something, however random it looks.
NEAR_NAME = re.compile(
    r"(?:(?<![a-z])(?:sha-?\d*|md5|rev|pub|cid|tx|pod|job|run|tag|doc)|(?<!app)(?<!val)ids?|hash|sum|digest|commit"
    r"|revision|etag|integrity|fingerprint|nonce|public|publishable|address|folder|file|sheet|video|channel|version"
    r"|cursor|cache|idempotency|page|build|serial|order|booking|tracking|ssh-[a-z0-9]+|nistp\d+|base64)(?![a-z])"
)
# What follows this is said to be something.
STATES = re.compile(r"(?:\b(?:is|ist|est?|é|è)|[:=：は是为는은]) ?[\"'`]?$")
