"""AWS credentials. The front checks every signature against botocore's."""

import contextlib
import http.server
import json
import ssl
import time
from datetime import UTC, datetime
from urllib.parse import parse_qs

import pytest

from support.batches import wait_for_states
from support.servers.authority import Authority
from support.servers.listening import serve
from support.servers.sqs_front import Front, Login
from support.sqs import DUMMY_KEYS
from support.waiting import wait_for

NO_KEYS = dict.fromkeys(DUMMY_KEYS)
KEYS = "aws_access_key_id = {0}\naws_secret_access_key = secret/{0}+\n"


def issue(front, lifetime=3600):
    key, ends = f"SESSION{len(front.logins)}", int(time.time()) + lifetime
    front.logins[key] = login = Login(f"secret/{key}+", f"token/{key}+==", ends)
    return {
        "AccessKeyId": key,
        "SecretAccessKey": login.secret,
        "SessionToken": login.token,
        "Token": login.token,
        "Expiration": datetime.fromtimestamp(ends, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
    }


class Issuer(http.server.BaseHTTPRequestHandler):
    """A container's agent, and STS."""

    def do_GET(self):
        self.server.received.append(self.headers["Authorization"])
        self.answer(json.dumps(issue(self.server.front, self.server.lifetime)))

    def do_POST(self):
        form = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.received.append(parse_qs(form))
        fields = "".join(f"<{k}>{v}</{k}>\n" for k, v in issue(self.server.front).items())
        self.answer(f"<Response><Result><Credentials>{fields}</Credentials></Result></Response>")

    def answer(self, body):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body.encode())


@pytest.fixture
def issuer(sqs):
    for server in serve(Issuer):
        server.front, server.lifetime = sqs.front, 3600
        server.url = f"http://{server.address}"
        yield server


def doctor(ward, sqs, env=NO_KEYS, more=""):
    """What it said, and the keys that SQS accepted."""
    ward.config(sqs.config(more))
    sqs.front.calls.clear()
    result = ward.run("doctor", env=sqs.env | env, status=None)
    said = " ".join((result.stdout + result.stderr).split())
    assert "secret/" not in said
    assert "token/" not in said
    return said, {call.key for call in sqs.front.calls}


def test_an_expiring_session_token_is_renewed_in_time(hospital, sqs, issuer):
    issuer.lifetime = 4
    token = hospital.file("token", "first\n")
    agent = {
        "AWS_CONTAINER_CREDENTIALS_FULL_URI": issuer.url,
        "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": token,
    }
    hospital.worker(env=NO_KEYS | agent)
    wait_for(lambda: issuer.received)
    token.write_text("second")
    wait_for(lambda: sqs.front.calls and time.time() > sqs.front.logins["SESSION1"].expires)
    sqs.dead_letters("orders", "late")
    wait_for_states(hospital, open=1)
    assert (issuer.received[0], issuer.received[-1]) == ("first", "second")
    assert sqs.front.calls[-1].key != "SESSION1"
    assert sqs.front.refused == []


def test_keys_that_sqs_refuses_are_read_again(hospital, sqs):
    hospital.file(".aws/credentials", "[default]\n" + KEYS.format("OLD"))
    sqs.front.logins |= {"OLD": Login("secret/OLD+"), "NEW": Login("secret/NEW+")}
    hospital.worker(env=NO_KEYS)
    wait_for(lambda: sqs.front.calls_of("ReceiveMessage"))
    hospital.file(".aws/credentials", "[default]\n" + KEYS.format("NEW"))
    sqs.front.logins["OLD"].expires = 0
    sqs.dead_letters("orders", "late")
    wait_for_states(hospital, open=1)


def test_profiles_are_read_as_people_write_them(ward, sqs):
    sqs.front.logins |= {key: Login(f"secret/{key}+") for key in ("USUAL", "PROD")}
    credentials = f"\ufeff[default]\n; mine\n{KEYS.format('USUAL')}\n[ prod ] # careful\n"
    ward.file(".aws/credentials", credentials.replace("\n", "\r\n"))
    nested = "s3 =\n  aws_access_key_id = NESTED\n"
    ward.file(".aws/config", f"[profile prod]\n{KEYS.format('PROD')}{nested}")
    assert doctor(ward, sqs)[1] == {"USUAL"}
    assert doctor(ward, sqs, NO_KEYS | {"AWS_PROFILE": "prod"})[1] == {"PROD"}
    assert doctor(ward, sqs, {}, "profile = prod\n")[1] == {"PROD"}


def test_a_credential_process_runs_once(ward, sqs):
    answer = ward.file("the answer", json.dumps({"Version": 1} | issue(sqs.front)))
    command = f"sh -c 'echo ran >>runs; cat \"{answer}\"'"
    ward.file(".aws/config", f"[default]\ncredential_process = {command}\n")
    said, keys = doctor(ward, sqs)
    assert (keys, (ward.home / "runs").read_text()) == ({"SESSION1"}, "ran\n")
    assert "from credential_process, good for 59m" in said


def test_a_web_identity_is_exchanged_for_keys(ward, sqs, issuer):
    role = "arn:aws:iam::123456789012:role/ward"
    identity = {
        "AWS_WEB_IDENTITY_TOKEN_FILE": ward.file("jwt", "a.b+c=\n"),
        "AWS_ROLE_ARN": role,
        "AWS_ENDPOINT_URL_STS": issuer.url,
    }
    assert doctor(ward, sqs, NO_KEYS | identity)[1] == {"SESSION1"}
    (form,) = issuer.received
    assert (form["WebIdentityToken"], form["RoleArn"]) == (["a.b+c="], [role])


def test_each_lack_of_credentials_says_what_to_do(ward, sqs, issuer):
    profiles = f"[profile sso]\nsso_session = x\n[profile role]\nrole_arn = r\n{KEYS.format('A')}"
    ward.file(".aws/config", profiles + "[profile broken]\ncredential_process = false\n")
    no_keys = NO_KEYS | {"AWS_EC2_METADATA_SERVICE_ENDPOINT": issuer.url}
    for env, more, advice in (
        (no_keys, "", "there are no AWS credentials"),
        (no_keys, "instance_role = yes", "AWS_EC2_METADATA_DISABLED rules out"),
        (no_keys, "profile = typo", "there is no AWS profile 'typo'"),
        (no_keys, "profile = sso", "export-credentials --profile sso"),
        (no_keys, "profile = role", "assumes a role"),
        (no_keys, "profile = broken", "no AWS credentials from credential_process"),
        ({"AWS_SECRET_ACCESS_KEY": None}, "", "lack the secret key"),
        ({"AWS_SECRET_ACCESS_KEY": "secret/wrong"}, "", "SignatureDoesNotMatch"),
    ):
        said, keys = doctor(ward, sqs, env, more)
        assert advice in said
        assert not keys
    assert issuer.received == []


def test_an_https_endpoint_is_verified(ward, sqs, scratch):
    authority = Authority(scratch)
    tls = authority.server_context()
    tls.verify_mode = ssl.CERT_NONE
    with contextlib.closing(Front(sqs.server, sqs.prefix, tls)) as sqs.front:
        said, keys = doctor(ward, sqs, {})
        assert "certificate" in said
        assert not keys
        assert doctor(ward, sqs, {}, authority.settings(client=False))[1]
