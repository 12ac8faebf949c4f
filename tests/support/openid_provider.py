"""An OpenID provider on loopback. It signs with PyJWT, so Authlib is not checked against itself."""

import base64
import hashlib
import json
import secrets
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.loopback import LoopbackServer

CLIENT_ID, CLIENT_SECRET = "counterfoil", "a secret"


def new_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


class OpenIdProvider(LoopbackServer):
    """A code works once, and only with the client's secret, its redirect address and PKCE."""

    def __init__(self):
        self._key, self._codes, self._users = new_key(), {}, {}
        self.listen(_Handler, ThreadingHTTPServer)

    def authorize(self, url, claims, *, deny=False, key=None, user_info=None):
        """A person's visit to `url`. Returns where they are sent back. None leaves a claim out."""
        assert url.startswith(f"{self.url}/authorize?")
        asked = dict(parse_qsl(urlsplit(url).query))
        assert (asked["response_type"], asked["client_id"]) == ("code", CLIENT_ID)
        assert {"openid", "email"} <= set(asked["scope"].split())
        now, code = int(time.time()), secrets.token_hex()
        usual = {"iss": self.url, "aud": CLIENT_ID, "iat": now, "exp": now + 600}
        claims = usual | {"nonce": asked["nonce"]} | claims
        claims = {name: value for name, value in claims.items() if value is not None}
        id_token = jwt.encode(claims, key or self._key, "RS256", headers={"kid": "1"})
        self._codes[code] = asked, id_token, user_info or {"sub": claims["sub"]}
        answer = {"error": "access_denied"} if deny else {"code": code}
        return f"{asked['redirect_uri']}?{urlencode({**answer, 'state': asked['state']})}"

    def get(self, path, credentials):
        if path == "/user":
            return self._users[credentials]
        if path == "/keys":
            key = jwt.algorithms.RSAAlgorithm.to_jwk(self._key.public_key(), as_dict=True)
            return {"keys": [{**key, "kid": "1"}]}
        assert path == "/.well-known/openid-configuration"
        return {
            "issuer": self.url,
            "authorization_endpoint": f"{self.url}/authorize",
            "token_endpoint": f"{self.url}/token",
            "userinfo_endpoint": f"{self.url}/user",
            "jwks_uri": f"{self.url}/keys",
            "id_token_signing_alg_values_supported": ["RS256"],
        }

    def exchange(self, form, credentials):
        if unquote(base64.b64decode(credentials)) != f"{CLIENT_ID}:{CLIENT_SECRET}":
            return {"error": "invalid_client"}
        if form["code"] not in self._codes:
            return {"error": "invalid_grant"}
        asked, id_token, user_info = self._codes.pop(form["code"])
        digest = hashlib.sha256(form["code_verifier"].encode()).digest()
        challenge = base64.urlsafe_b64encode(digest).decode().rstrip("=")
        if (challenge, form["redirect_uri"]) != (asked["code_challenge"], asked["redirect_uri"]):
            return {"error": "invalid_grant"}
        access_token = secrets.token_hex()
        self._users[access_token] = user_info
        return {"token_type": "Bearer", "access_token": access_token, "id_token": id_token}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._answer(self.server.owner.get, self.path)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self._answer(self.server.owner.exchange, dict(parse_qsl(body)))

    def _answer(self, endpoint, request):
        content = endpoint(request, self.headers.get("Authorization", "").partition(" ")[2])
        self.send_response(400 if "error" in content else 200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *arguments):
        pass
