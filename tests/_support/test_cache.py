from concurrent.futures import ThreadPoolExecutor

from concept_sklearn._support.cache import Cache


def test_a_cached_value_is_served_while_another_is_computed():
    cache = Cache()
    cache.get("ready", lambda: 1)
    with ThreadPoolExecutor(1) as pool:
        assert cache.get("slow", lambda: pool.submit(cache.get, "ready", int).result(30)) == 1
