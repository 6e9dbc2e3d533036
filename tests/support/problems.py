"""Checks on the API's problem documents."""

import httpx


def problem(response: httpx.Response, status: int, cause: str = "") -> str:
    """Asserts that the response is a problem document that names the cause, and returns its detail."""
    assert response.status_code == status, f"{response.request.url.path}: {response.status_code} {response.text}"
    assert response.headers["content-type"] == "application/problem+json"
    document = response.json()
    assert document["status"] == status and document["title"]
    detail: str = document["detail"]
    assert cause in detail, detail
    return detail
