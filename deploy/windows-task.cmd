@rem Creates the nightly and annual tasks. Each asks for your password, so that it runs while you are logged off.
schtasks /Create /TN "crimeforecast nightly" /SC DAILY /ST 03:30 /RU "%USERDOMAIN%\%USERNAME%" /RP * /TR "C:\crimeforecast\venv\Scripts\crimeforecast.exe run C:\crimeforecast\city.toml --mail-failure"
schtasks /Create /TN "crimeforecast annual" /SC MONTHLY /M JAN /D 15 /ST 05:00 /RU "%USERDOMAIN%\%USERNAME%" /RP * /TR "C:\crimeforecast\venv\Scripts\crimeforecast.exe run C:\crimeforecast\city.toml --mail-failure --annual"
