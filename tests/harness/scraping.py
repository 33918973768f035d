"""Scrapes of a running daemon."""

from .exposition import Scrape


class Scrapable:
    """For a class that has `get(path)` and `wait_for(probe, what, timeout)`."""

    def scrape(self, path="/metrics"):
        response = self.get(path)
        assert response.status == 200, response.body
        return Scrape(response.body)

    def scrape_until(self, condition, what, timeout=60):
        """Returns the first scrape for which `condition(scrape)` is true."""
        def probe():
            scrape = self.scrape()
            return scrape if condition(scrape) else None

        return self.wait_for(probe, what, timeout)
