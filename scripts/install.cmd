@echo off
rem Install Layerloom for this user on Windows. It needs no Python and no administrator.
rem With --remove, take it away again.
setlocal
set "PROGRAM=%LOCALAPPDATA%\Programs\Layerloom"
set "PYTHON=%PROGRAM%\environment\Scripts\python.exe"
if "%~1"=="--remove" goto remove

if not "%PROCESSOR_ARCHITECTURE%"=="AMD64" (
  echo PyTorch, which Layerloom needs, is not made for Windows on %PROCESSOR_ARCHITECTURE%.
  goto failed
)
if not exist "%~dp0..\pyproject.toml" (
  echo Unpack the whole zip file first, and run this from its folder scripts.
  goto failed
)
if not exist "%PROGRAM%" mkdir "%PROGRAM%"
copy /y "%~f0" "%PROGRAM%\install.cmd" >nul

set "UV=%PROGRAM%\uv\uv.exe"
if exist "%UV%" goto install
echo Fetching uv, which brings Python.
set "UV_UNMANAGED_INSTALL=%PROGRAM%\uv"
powershell -NoProfile -ExecutionPolicy Bypass -Command "irm https://astral.sh/uv/install.ps1 | iex"
if not exist "%UV%" goto failed

:install
rem Whatever uv fetches stays in this one folder.
set "UV_PYTHON_INSTALL_DIR=%PROGRAM%\python"
set "UV_CACHE_DIR=%PROGRAM%\downloads"
if not defined UV_PYTHON set "UV_PYTHON=3.12"
if not defined LAYERLOOM_TORCH set "LAYERLOOM_TORCH=auto"
set "TORCH=--torch-backend %LAYERLOOM_TORCH%"
if "%LAYERLOOM_TORCH%"=="standard" set "TORCH="
echo 1 of 3: Python
"%UV%" venv --no-project --allow-existing --python "%UV_PYTHON%" "%PROGRAM%\environment"
if errorlevel 1 goto failed
echo 2 of 3: Layerloom, with the PyTorch that suits this machine
"%UV%" pip install %TORCH% --python "%PYTHON%" --reinstall-package layerloom --compile-bytecode "%~dp0.."
if errorlevel 1 (
  echo If this network reaches only one package index, first run: set LAYERLOOM_TORCH=standard
  goto failed
)
rmdir /s /q "%UV_CACHE_DIR%"
echo 3 of 3: the menu entry
"%PYTHON%" -m layerloom_gui.desktop add "%PROGRAM%\install.cmd"
if errorlevel 1 goto failed
"%PYTHON%" -m layerloom doctor
echo.
echo Layerloom is in the Start menu. To remove it, use Installed apps in Settings.
pause
exit /b 0

:failed
echo Layerloom was not installed.
pause
exit /b 1

:remove
if exist "%PYTHON%" "%PYTHON%" -m layerloom_gui.desktop remove
cd /d "%LOCALAPPDATA%"
rem This file may be in that folder, so the rest is one line.
rmdir /s /q "%PROGRAM%" & echo Layerloom is removed. Your projects and their runs are untouched. & exit /b 0
