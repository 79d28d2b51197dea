import pytest
import schemathesis
from hypothesis import Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from tests.service.harness import DECISIONS, RUNS, SCREEN


@pytest.fixture(scope="module")
def schema(server):
    return schemathesis.openapi.from_dict(server.http.get("/openapi.json").json())


def test_the_document_is_valid(schema):
    schema.validate()


@pytest.mark.parametrize("mode", list(GenerationMode))
@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("POST", DECISIONS),
        ("GET", SCREEN),
        ("POST", RUNS),
        ("GET", RUNS),
        ("GET", RUNS + "/{run_id}"),
        ("GET", RUNS + "/{run_id}/{name}"),
    ],
)
def test_generated_requests_get_documented_answers_and_no_5xx(server, issuer, schema, method, path, mode):
    token = issuer.token() if (method, path) == ("POST", RUNS) else server.key

    @settings(max_examples=10, phases=[Phase.generate])
    @given(schema[path][method].as_strategy(generation_mode=mode))
    def check(case):
        response = case.call(base_url=server.url, headers={"Authorization": f"Bearer {token}"})
        case.validate_response(
            response, checks=[not_a_server_error, status_code_conformance, response_schema_conformance]
        )

    check()
