@echo off
rem For Windows, which runs no PowerShell script on a double click.
powershell -NoProfile -ExecutionPolicy Bypass -File "%~dp0start.ps1" %*
