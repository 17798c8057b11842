"""A headless Chromium, for the dashboard's tests and its screenshot."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from playwright.async_api import Page, async_playwright

from scripts.services.programs import CHROMIUM


@asynccontextmanager
async def open_page(**options) -> AsyncIterator[Page]:
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=CHROMIUM.locate(), args=["--disable-gpu", "--disable-quic"]
        )
        yield await browser.new_page(**options)
        await browser.close()
