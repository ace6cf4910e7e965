import re
from datetime import timedelta

import pytest
from sqlalchemy import update

from app.store import keys, sign_ins
from app.store.models import SignIn, now
from tests.service.harness import Client, problem

OUR_PAGE = {"Sec-Fetch-Site": "same-origin"}


@pytest.fixture
def browser(service):
    with Client(service.url, None) as browser:
        yield browser


def sign_in(browser, secret):
    return browser.post("/v1/session", headers={"Authorization": f"Bearer {secret}"})


def test_the_cookie_stands_for_the_key_until_signing_out(client, browser):
    assert browser.get("/signed-in").json() is False
    cookie = sign_in(browser, client.key).headers["set-cookie"]
    assert {"HttpOnly", "SameSite=strict"} <= set(cookie.split("; "))
    assert client.key not in cookie
    assert browser.get("/signed-in").json() is True
    assert browser.get("/v1/workspace").json()["name"] == client.workspace
    problem(browser.post("/v1/session", headers=OUR_PAGE), 401)

    assert browser.delete("/v1/session", headers=OUR_PAGE).status_code == 204
    assert not browser.cookies
    problem(browser.get("/v1/workspace", headers={"Cookie": cookie.split(";")[0]}), 401)


def test_only_our_own_pages_may_write_with_the_cookie(service, client, browser):
    sign_in(browser, client.key)
    for headers in (
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": f"http://127.0.0.1:{service.port + 1}"},
        {"Origin": "null"},
        {},
    ):
        problem(browser.post("/v1/uploads", content="a,b\n", headers=headers), 403, "cross_site")
    for headers in OUR_PAGE, {"Origin": service.url}:
        assert browser.post("/v1/uploads", content="a,b\n", headers=headers).status_code == 201


def test_the_cookie_has_the_keys_role_and_ends_with_the_key_or_its_time(service, browser):
    reader, other = service.client(role="read"), service.client()
    sign_in(browser, reader.key)
    problem(browser.post("/v1/uploads", content="a,b\n", headers=OUR_PAGE), 403, "forbidden")
    with service.database.write() as session:
        keys.revoke_key(session, reader.key)
    problem(browser.get("/v1/workspace"), 401)

    assert sign_in(browser, other.key).status_code == 204
    with service.database.write() as session:
        mine = update(SignIn).filter_by(key_id=keys.find_key(session, other.key).id)
        session.execute(mine.values(expires_at=now() - timedelta(seconds=1)))
    problem(browser.get("/v1/workspace"), 401)


def test_a_link_signs_in_once_and_is_no_key(service, client, browser):
    with service.database.write() as session:
        token = sign_ins.new_token(session, keys.find_key(session, client.key).id, "link")
    problem(browser.get("/v1/workspace", headers={"Authorization": f"Bearer {token}"}), 401)
    assert sign_in(browser, token).status_code == 204
    assert browser.get("/v1/workspace").json()["name"] == client.workspace
    problem(sign_in(browser, token), 401)


@pytest.mark.parametrize("path", ["/", "/docs"])
def test_pages_forbid_inline_scripts_and_load_only_our_own_files(embedded, path):
    with Client(embedded.url, None) as browser:
        page = browser.get(path)
        assert "script-src 'self'" in page.headers["content-security-policy"].split("; ")
        files = re.findall(r'(?:src|href)="([^"]+)"', page.text)
        assert len(files) >= 4
        for file in files:
            assert file.startswith("assets/")
            assert browser.get(f"/{file}").status_code == 200
