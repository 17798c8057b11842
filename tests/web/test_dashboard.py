"""The page, in headless Chromium."""

import pytest
from playwright.async_api import expect

from scripts.browser import open_page
from tests.shop import ago, review

MARKUP = "😀 1 &lt;img src=x onerror=alert(1)&gt; zipper is bad"


@pytest.fixture
async def page():
    expect.set_options(timeout=30_000)
    async with open_page() as page:
        yield page


async def test_an_analyst_sees_a_fault_arrive_and_reads_the_sentences(shop, page):
    hosts, errors = set(), []
    page.on("request", lambda request: hosts.add(request.url.split("/")[2]))
    page.on("pageerror", lambda error: errors.append(error))

    async with shop.web() as web:
        await page.goto(str(web.base_url))
        await expect(page.get_by_role("alert")).to_contain_text("no ledger")

        async with shop.worker():
            await expect(page.get_by_text("No reviews yet")).to_be_visible()
            await shop.send(
                *(review(f"o{n}", "The zipper is good", created_at=ago(days=50)) for n in range(60))
            )
            await expect(page.get_by_text("No opinions in this period")).to_be_visible()
            await shop.settle()
            await shop.send(
                *(review(f"n{n}", MARKUP, created_at=ago(minutes=n)) for n in range(9)),
                review("t", "The tea is good", product_id="B02", created_at=ago()),
            )
            await expect(page.locator(".alert")).to_contain_text("9 of 9 mentions")
            await expect(page.locator("#worsening")).to_contain_text("B01 durability")
            await expect(page.locator("#categories h3")).to_have_text(["durability", "taste"])

        await page.locator("#terms").get_by_text("zipper").click()
        await expect(page.locator("blockquote")).to_have_count(9)
        quote = page.locator("blockquote p").first
        await expect(quote).to_have_text("😀 1 <img src=x onerror=alert(1)> zipper is bad")
        await expect(quote.locator("mark")).to_have_text(["zipper", "bad"])
        await page.get_by_label("Close").click()

        await page.set_viewport_size({"width": 360, "height": 740})
        assert await page.evaluate("document.documentElement.scrollWidth") == 360

        await page.get_by_label("Product").fill("B02")
        await page.get_by_label("Product").press("Enter")
        await expect(page.locator("#categories h3")).to_have_text(["taste"])
        await page.goto(f"{web.base_url}/?product=B01&days=90")
        await expect(page.locator("#categories")).to_contain_text("69 reviews")

    await expect(page.get_by_role("alert")).to_contain_text("does not answer")
    assert (hosts, errors) == ({web.base_url.netloc.decode()}, [])
